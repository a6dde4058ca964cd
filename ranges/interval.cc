#include "ranges/interval.h"

#include <fmt/format.h>

#include <bit>
#include <cfloat>
#include <cstdint>

namespace anfer::ranges {
namespace {

// From here on, doubles skip integers.
constexpr double kExactIntegers = 0x1p53;

double Times(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

inline double RoundUp(double x, const Format& format) {
  if (x > format.finite.high) return kInfinity;
  // A runtime may flush a subnormal number to zero.
  if (std::abs(x) < format.least_normal) return x > 0 ? format.least_normal : 0;
  const uint64_t mask = (uint64_t{1} << format.dropped_bits) - 1;
  const auto rounded =
      std::bit_cast<double>((std::bit_cast<uint64_t>(x) + (x > 0 ? mask : 0)) & ~mask);
  return rounded > format.finite.high ? kInfinity : rounded;
}

Format FloatFormat(int significand, double largest, double least_normal) {
  const double unit = std::ldexp(1, -significand);
  return {.kind = Format::Kind::kFloat,
          .finite = Interval::Around(largest),
          .dropped_bits = DBL_MANT_DIG - significand,
          .unit = unit,
          .sum_unit = significand == DBL_MANT_DIG ? 4 * unit : 0x1p-24,
          // Some runtimes compute functions of doubles in float32.
          .approximation = std::max(0x1p-18, 2 * unit),
          .least_normal = least_normal};
}

Format IntegerFormat(DType dtype, bool is_signed) {
  const double count = std::ldexp(1, BitWidth(dtype));
  return {.kind = Format::Kind::kInteger,
          .finite = is_signed ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1}};
}

std::string EndToText(double x, double direction) {
  if (x == std::trunc(x) && std::abs(x) < 1e6) return fmt::format("{:.0f}", x + 0.0);
  std::string text = fmt::format("{:.4g}", x);
  if (!std::isfinite(x) || (std::strtod(text.c_str(), nullptr) - x) * direction >= 0) return text;
  const double half_digit = 0.5 * std::pow(10, std::floor(std::log10(std::abs(x))) - 3);
  return fmt::format("{:.4g}", x + direction * half_digit);
}

}  // namespace

Interval operator*(Interval a, Interval b) {
  // Most factors are the single numbers of a weight.
  if (b.is_point() && b.low != 0 && std::isfinite(b.low))
    return b.low > 0 ? Interval{a.low * b.low, a.high * b.low}
                     : Interval{a.high * b.low, a.low * b.low};
  const double corners[] = {Times(a.low, b.low), Times(a.low, b.high), Times(a.high, b.low),
                            Times(a.high, b.high)};
  return {std::min(std::min(corners[0], corners[1]), std::min(corners[2], corners[3])),
          std::max(std::max(corners[0], corners[1]), std::max(corners[2], corners[3]))};
}

Interval operator/(Interval a, Interval b) {
  // A zero may have either sign.
  if (b.Contains(0)) return {};
  Interval quotient = kNoNumber;
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high})
      quotient = Join(quotient, Interval::Point(std::isinf(y) ? 0 : x / y));
  }
  return quotient;
}

Interval Inflate(Interval a, double relative, double absolute) {
  const auto up = [&](double x) {
    return std::isinf(x) ? x : x + Times(std::abs(x), x < 0 ? std::min(relative, 1.0) : relative);
  };
  return Interval{-up(-a.low), up(a.high)} + Interval::Around(absolute);
}

Interval AroundIntegers(Interval a) {
  const Interval wider = Inflate(a, 4 * DBL_EPSILON);
  return {std::abs(a.low) < kExactIntegers ? a.low : wider.low,
          std::abs(a.high) < kExactIntegers ? a.high : wider.high};
}

std::string ToText(Interval a) {
  return "[" + EndToText(a.low, -1) + ", " + EndToText(a.high, 1) + "]";
}

Format Format::Of(DType dtype, DType narrowed_to) {
  constexpr int kHalfSignificand = 11;
  constexpr int kBFloatSignificand = 8;
  switch (dtype) {
    case DType::kFloat64:
      return FloatFormat(DBL_MANT_DIG, DBL_MAX, DBL_MIN);
    case DType::kFloat32:
      return FloatFormat(narrowed_to == DType::kFloat16    ? kHalfSignificand
                         : narrowed_to == DType::kBFloat16 ? kBFloatSignificand
                                                           : FLT_MANT_DIG,
                         FLT_MAX, FLT_MIN);
    case DType::kFloat16:
      return FloatFormat(kHalfSignificand, 65504, 0x1p-14);
    case DType::kBFloat16:
      return FloatFormat(kBFloatSignificand, 0x1.fep127, FLT_MIN);
    case DType::kBool:
      return {.kind = Kind::kInteger, .finite = {0, 1}};
    case DType::kInt4:
    case DType::kInt8:
    case DType::kInt16:
    case DType::kInt32:
    case DType::kInt64:
      return IntegerFormat(dtype, true);
    case DType::kUInt4:
    case DType::kUInt8:
    case DType::kUInt16:
    case DType::kUInt32:
    case DType::kUInt64:
      return IntegerFormat(dtype, false);
    default:
      return {};
  }
}

Interval Format::Round(Interval exact) const {
  if (kind == Kind::kOther || !(exact.low <= exact.high)) return all();
  if (is_float()) {
    // Without the limits, an overflow would be certain, and a runtime may compute in a wider type.
    return {-RoundUp(-std::min(exact.low, finite.high), *this),
            RoundUp(std::max(exact.high, finite.low), *this)};
  }
  exact = AroundIntegers(exact);
  // What does not fit wraps around.
  if (exact.low < finite.low || exact.high > finite.high) return finite;
  return {std::floor(exact.low), std::ceil(exact.high)};
}

}  // namespace anfer::ranges
