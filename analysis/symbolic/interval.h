#pragma once

// Integer division as in Python, and interval arithmetic that never overflows.

#include <algorithm>
#include <cstdint>

#include "analysis/symbolic/size_id.h"
#include "platform/compiler.h"

namespace anfer::analysis {

using Wide = platform::Int128;

// The divisor is not 0, and the quotient fits.
template <typename T>
constexpr T FloorQuotient(T a, T b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
template <typename T>
constexpr T CeilQuotient(T a, T b) {
  return a / b + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0);
}
template <typename T>
constexpr T FloorRemainder(T a, T b) {
  const T remainder = a % b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

constexpr bool FitsInt64(Wide value) { return value >= INT64_MIN && value <= INT64_MAX; }

// Sound for either end of an interval: it loosens the bound or drops it.
constexpr int64_t Saturate(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX));
}

constexpr bool HasLower(Interval a) { return a.lower != Interval::kNoLower; }
constexpr bool HasUpper(Interval a) { return a.upper != Interval::kNoUpper; }
constexpr bool IsPoint(Interval a) { return a.lower == a.upper && HasLower(a) && HasUpper(a); }

constexpr Interval Intersection(Interval a, Interval b) {
  return {std::max(a.lower, b.lower), std::min(a.upper, b.upper)};
}
constexpr Interval Hull(Interval a, Interval b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}

constexpr Interval operator+(Interval a, Interval b) {
  return {HasLower(a) && HasLower(b) ? Saturate(Wide{a.lower} + b.lower) : Interval::kNoLower,
          HasUpper(a) && HasUpper(b) ? Saturate(Wide{a.upper} + b.upper) : Interval::kNoUpper};
}

// As a * Exactly(factor), for a factor that is not 0.
inline Interval Scaled(Interval a, int64_t factor) {
  if (factor == 1) return a;
  if (factor > 0) {
    return {HasLower(a) ? Saturate(Wide{a.lower} * factor) : Interval::kNoLower,
            HasUpper(a) ? Saturate(Wide{a.upper} * factor) : Interval::kNoUpper};
  }
  return {HasUpper(a) ? Saturate(Wide{a.upper} * factor) : Interval::kNoLower,
          HasLower(a) ? Saturate(Wide{a.lower} * factor) : Interval::kNoUpper};
}

inline Interval operator*(Interval a, Interval b) {
  const auto corner = [](int64_t x, bool x_finite, int64_t y, bool y_finite) -> int64_t {
    if (x == 0 || y == 0) return 0;
    if (x_finite && y_finite) return Saturate(Wide{x} * y);
    return (x < 0) == (y < 0) ? Interval::kNoUpper : Interval::kNoLower;
  };
  const auto [lower, upper] = std::minmax({corner(a.lower, HasLower(a), b.lower, HasLower(b)),
                                           corner(a.lower, HasLower(a), b.upper, HasUpper(b)),
                                           corner(a.upper, HasUpper(a), b.lower, HasLower(b)),
                                           corner(a.upper, HasUpper(a), b.upper, HasUpper(b))});
  return {lower, upper};
}

constexpr Interval Exactly(int64_t value) { return {value, value}; }

}  // namespace anfer::analysis
