#pragma once

// Intervals of the extended reals, and how each dtype rounds them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "anfer/type.h"

namespace anfer::ranges {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Interval {
  static Interval Point(double x) { return {x, x}; }
  static Interval Around(double radius) { return {-radius, radius}; }

  bool is_point() const { return low == high; }
  bool is_finite() const { return low > -kInfinity && high < kInfinity; }
  bool Contains(double x) const { return low <= x && x <= high; }
  double largest() const { return std::max(-low, high); }
  double smallest() const { return std::max({low, -high, 0.0}); }

  friend bool operator==(const Interval&, const Interval&) = default;

  double low = -kInfinity;
  double high = kInfinity;
};

// What a join starts from.
inline constexpr Interval kNoNumber = {kInfinity, -kInfinity};

inline Interval Join(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}
// The part of `a` within `limits`, or the nearest limit.
inline Interval Clamp(Interval a, Interval limits) {
  return {std::clamp(a.low, limits.low, limits.high), std::clamp(a.high, limits.low, limits.high)};
}

// These hold the results that are not NaN, up to the rounding of doubles.
inline Interval operator-(Interval a) { return {-a.high, -a.low}; }
inline Interval operator+(Interval a, Interval b) {
  const Interval sum = {a.low + b.low, a.high + b.high};
  return {std::isnan(sum.low) ? -kInfinity : sum.low, std::isnan(sum.high) ? kInfinity : sum.high};
}
inline Interval operator-(Interval a, Interval b) { return a + -b; }
Interval operator*(Interval a, Interval b);
Interval operator/(Interval a, Interval b);
inline Interval Abs(Interval a) { return {a.smallest(), a.largest()}; }
inline Interval Square(Interval a) { return Abs(a) * Abs(a); }
// With each end moved outwards by a share of itself, and then by a distance.
Interval Inflate(Interval a, double relative, double absolute = 0);
// Holds the integers that became these ends when they were rounded to doubles.
Interval AroundIntegers(Interval a);

// Its ends are rounded outwards to a few digits.
std::string ToText(Interval a);

// The numbers of a dtype.
struct Format {
  // If `narrowed_to` is a half type, a float32 may be rounded to its precision at any time.
  static Format Of(DType dtype, DType narrowed_to = DType::kUnknown);

  bool is_float() const { return kind == Kind::kFloat; }
  bool is_integer() const { return kind == Kind::kInteger; }
  // All that it holds.
  Interval all() const { return is_integer() ? finite : Interval(); }
  // Holds the numbers of `exact`, and whatever storing them makes of them.
  Interval Round(Interval exact) const;
  // Likewise for a function that runtimes only approximate.
  Interval Approximate(Interval exact, double absolute = 0) const {
    return Round(Inflate(exact, approximation, absolute));
  }
  // The error of a sum of this many terms, as a share of the sum of their magnitudes.
  double SumError(double terms) const {
    return is_float() ? std::expm1((terms + 4) * sum_unit) : 0;
  }

  // Booleans count as integers. Nothing is stated of the other kind.
  enum class Kind { kOther, kInteger, kFloat };
  Kind kind = Kind::kOther;
  Interval finite = {};
  int dropped_bits = 0;  // Of a double's significand.
  double unit = 0;       // The relative error of one rounding.
  double sum_unit = 0;   // Likewise within a sum, which is kept in float32 at least.
  double approximation = 0;
  double least_normal = 0;
};

}  // namespace anfer::ranges
