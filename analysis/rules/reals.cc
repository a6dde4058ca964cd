#include "analysis/rules/reals.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/polynomial.h"

namespace anfer::analysis {
namespace {

using ir::DType;

// No assumption may exclude sizes below this.
constexpr int64_t kLeastAssumedBound = int64_t{1} << 20;
constexpr double kInt64Limit = 0x1p63;

double RoundConstant(double value, Rounding rounding) {
  if (rounding == Rounding::kTowardsZero) return std::trunc(value);
  return rounding == Rounding::kDown ? std::floor(value) : std::ceil(value);
}

bool IsPowerOfTwo(Size size) {
  return size.number() > 0 && std::has_single_bit(static_cast<uint64_t>(*size.number()));
}

// The greatest power of two that divides the formula whatever its symbols are.
int64_t TwosIn(SizeTable& table, Size size) {
  const Polynomial p(table, size.Id(table));
  const auto bits = static_cast<uint64_t>(p.Content()) | static_cast<uint64_t>(p.constant());
  return bits == 0 ? 1 : int64_t{1} << std::min(std::countr_zero(bits), 62);
}

// Whether a formula may be taken to lie within the limits.
bool AssumeWithin(OpContext& op, Size value, int64_t lowest, int64_t highest) {
  const Condition fits = value >= lowest && value <= highest;
  if (fits.holds() || value.algebra() == nullptr || value.has_data()) return fits.holds();
  SizeTable& table = op.algebra().table();
  const Polynomial p(table, value.Id(table));
  for (const Term& term : p.terms()) {
    if (std::abs(term.coefficient) > highest / kLeastAssumedBound) return false;
  }
  return p.constant() > -highest / 2 && p.constant() < highest / 2 && op.Assume(fits);
}

}  // namespace

Size FitInteger(OpContext& op, Size value, DType dtype) {
  if (!value.known() || (dtype == DType::kInt64 && !value.has_data())) return value;
  const ir::IntegerLimits limits = ir::LimitsOf(dtype);
  const Interval bounds = value.bounds();
  if (bounds.lower < limits.lowest && limits.lowest == 0) return {};
  if (limits.highest == INT64_MAX) {
    return !value.has_data() || (HasLower(bounds) && HasUpper(bounds)) ? value : Size();
  }
  return AssumeWithin(op, value, limits.lowest, limits.highest) ? value : Size();
}

struct Reals::Ratio {
  Size numerator;
  Size denominator;
  int roundings = 0;

  bool known() const { return numerator.known() && denominator.known(); }
  bool is_dyadic() const { return numerator.known() && IsPowerOfTwo(denominator); }
};

bool Reals::IsFollowed() const { return dtype_ == DType::kFloat32 || dtype_ == DType::kFloat64; }

bool Reals::AssumeFits(Size numerator, int spare_bits) const {
  const int64_t limit = (int64_t{1} << ((dtype_ == DType::kFloat32 ? 24 : 53) - spare_bits)) - 1;
  return AssumeWithin(op_, numerator, -limit, limit);
}

Reals::Ratio Reals::AsRatio(const Real& value) const {
  if (value.kind == Real::Kind::kRatio) {
    return {{op_.algebra(), value.numerator}, {op_.algebra(), value.denominator}, value.roundings};
  }
  if (!IsConstant(value)) return {};
  for (int shift = 0; shift < 62; ++shift) {
    const double scaled = std::ldexp(value.constant, shift);
    if (!(std::abs(scaled) < kInt64Limit)) break;
    if (scaled == std::trunc(scaled)) return {static_cast<int64_t>(scaled), int64_t{1} << shift};
  }
  return {};
}

Real Reals::FromRatio(const Ratio& ratio) const {
  if (!ratio.known() || !IsFollowed() || ratio.roundings > UINT8_MAX) return {};
  SizeTable& table = op_.algebra().table();
  // Powers of two change the exponent alone, so they cancel without hiding a rounding.
  const int64_t twos = std::min(TwosIn(table, ratio.numerator), TwosIn(table, ratio.denominator));
  return {.kind = Real::Kind::kRatio,
          .roundings = static_cast<uint8_t>(ratio.roundings),
          .numerator = (ratio.numerator / twos).Id(table),
          .denominator = (ratio.denominator / twos).Id(table)};
}

Real Reals::FromConstant(double value) const {
  if (dtype_ == DType::kFloat64) return Real::Of(value);
  if (dtype_ == DType::kFloat32) {
    return std::abs(value) > 0x1p127 && std::isfinite(value) ? Real{}
                                                             : Real::Of(static_cast<float>(value));
  }
  const bool is_half = dtype_ == DType::kFloat16 || dtype_ == DType::kBFloat16;
  return is_half && std::abs(value) <= 256 && value == std::trunc(value) ? Real::Of(value) : Real{};
}

Real Reals::FromInteger(Size value) const {
  if (const std::optional<int64_t> number = value.number()) {
    if (dtype_ == DType::kFloat32) return Real::Of(static_cast<float>(*number));
    return FromConstant(static_cast<double>(*number));
  }
  if (!value.known()) return {};
  // Sqrt must know of a product that was rounded on the way in.
  SizeTable& table = op_.algebra().table();
  const Polynomial p(table, value.Id(table));
  return FromRatio({value, 1, FactorsOf(table, p.terms().back().monomial).size() > 1 ? 1 : 0});
}

Real Reals::Read(const Tensor& tensor, int64_t index) const {
  if (tensor.is_integral()) return FromInteger(tensor.Element(index));
  const Real value = tensor.RealAt(index);
  if (tensor.dtype == dtype_) return value;
  if (IsConstant(value)) return FromConstant(value.constant);
  const Ratio ratio = AsRatio(value);
  if (!ratio.is_dyadic() || !IsFollowed()) return {};
  const bool widens = dtype_ == DType::kFloat64;
  return !widens || Reals(op_, tensor.dtype).AssumeFits(ratio.numerator) ? value : Real{};
}

Size Reals::ToInteger(const Real& value, Rounding rounding) const {
  if (IsConstant(value)) {
    const double whole = RoundConstant(value.constant, rounding);
    return std::abs(whole) < kInt64Limit ? Size(static_cast<int64_t>(whole)) : Size();
  }
  const auto [numerator, denominator, roundings] = AsRatio(value);
  if (!numerator.known() || !denominator.known()) return {};
  if (IsPowerOfTwo(denominator)) {
    if (!AssumeFits(numerator / TwosIn(op_.algebra().table(), numerator))) return {};
  } else if (!AssumeFits(numerator) || !AssumeFits(denominator) || !op_.Assume(denominator >= 1)) {
    return {};
  }
  if (rounding == Rounding::kTowardsZero) return TruncDiv(numerator, denominator);
  return rounding == Rounding::kDown ? numerator / denominator : CeilDiv(numerator, denominator);
}

Real Reals::Round(const Real& a, Rounding rounding) const {
  if (IsConstant(a)) return Real::Of(RoundConstant(a.constant, rounding));
  return FromInteger(ToInteger(a, rounding));
}

Real Reals::Neg(const Real& a) const {
  if (IsConstant(a)) return Real::Of(-a.constant);
  const Ratio x = AsRatio(a);
  return FromRatio({-x.numerator, x.denominator, x.roundings});
}

Real Reals::Add(const Real& a, const Real& b) const {
  if (IsConstant(a) && IsConstant(b)) return FromConstant(a.constant + b.constant);
  Ratio x = AsRatio(a);
  Ratio y = AsRatio(b);
  if (!x.is_dyadic()) std::swap(x, y);
  if (!x.is_dyadic() || !y.known()) return {};
  if (!y.is_dyadic()) {
    // One more rounding cannot carry a quotient across an integer, with two bits to spare.
    const Size numerator = y.numerator + x.numerator * y.denominator;
    const bool is_safe = x.denominator.Is(1) && y.roundings == 1 && AssumeFits(x.numerator) &&
                         AssumeFits(y.numerator, 2) && AssumeFits(numerator, 2);
    return is_safe ? FromRatio({numerator, y.denominator, 2}) : Real{};
  }
  if (!AssumeFits(x.numerator) || !AssumeFits(y.numerator)) return {};
  const Size denominator = analysis::Max(x.denominator, y.denominator);
  return FromRatio(
      {x.numerator * (denominator / x.denominator) + y.numerator * (denominator / y.denominator),
       denominator, x.roundings + y.roundings + 1});
}

Real Reals::Sub(const Real& a, const Real& b) const {
  return IsConstant(a) && IsConstant(b) ? FromConstant(a.constant - b.constant) : Add(a, Neg(b));
}

Real Reals::Mul(const Real& a, const Real& b) const {
  if (IsConstant(a) && IsConstant(b)) return FromConstant(a.constant * b.constant);
  const Ratio x = AsRatio(a);
  const Ratio y = AsRatio(b);
  if (!x.is_dyadic() || !y.is_dyadic()) return {};
  return FromRatio(
      {x.numerator * y.numerator, x.denominator * y.denominator, x.roundings + y.roundings + 1});
}

Real Reals::Div(const Real& a, const Real& b) const {
  if (IsConstant(a) && IsConstant(b)) {
    return b.constant == 0 ? Real{} : FromConstant(a.constant / b.constant);
  }
  const Ratio x = AsRatio(a);
  const Ratio y = AsRatio(b);
  if (!x.is_dyadic() || !y.is_dyadic() || y.numerator.Is(0)) return {};
  const int64_t sign = y.numerator.number().value_or(1) < 0 ? -1 : 1;
  Ratio result = {sign * x.numerator * y.denominator, sign * x.denominator * y.numerator, 1};
  if (result.is_dyadic()) result.roundings += x.roundings;
  return FromRatio(result);
}

Real Reals::Min(const Real& a, const Real& b) const {
  if (IsConstant(a) && IsConstant(b)) {
    if (a.constant == b.constant) return a.constant == 0 ? Real{} : a;
    if (std::isnan(a.constant) || std::isnan(b.constant)) return {};
    return a.constant < b.constant ? a : b;
  }
  const Ratio x = AsRatio(a);
  const Ratio y = AsRatio(b);
  if (!x.is_dyadic() || !y.is_dyadic() || !AssumeFits(x.numerator) || !AssumeFits(y.numerator)) {
    return {};
  }
  const Size denominator = analysis::Max(x.denominator, y.denominator);
  return FromRatio({analysis::Min(x.numerator * (denominator / x.denominator),
                                  y.numerator * (denominator / y.denominator)),
                    denominator, 2});
}

Real Reals::Max(const Real& a, const Real& b) const { return Neg(Min(Neg(a), Neg(b))); }

// The rounded root of a square that was rounded once is exact.
Real Reals::Sqrt(const Real& a) const {
  if (IsConstant(a)) return a.constant < 0 ? Real{} : FromConstant(std::sqrt(a.constant));
  const Ratio x = AsRatio(a);
  if (!x.denominator.Is(1) || x.numerator.algebra() == nullptr || x.roundings > 1) return {};
  SizeTable& table = op_.algebra().table();
  const Polynomial square(table, x.numerator.Id(table));
  const Term last = square.terms().back();
  const SizeList atoms = FactorsOf(table, last.monomial);
  if (square.terms().size() > 1 || square.constant() != 0 || last.coefficient < 0) return {};
  Size root = std::llround(std::sqrt(static_cast<double>(last.coefficient)));
  const Size scale = root;
  for (size_t at = 0; at < atoms.size(); at += 2) root = root * Size(op_.algebra(), atoms[at]);
  if (!(root * root).SameAs(x.numerator) || !SurelyAtMost(0, root)) return {};
  return AssumeFits(root * scale) ? FromInteger(root) : Real{};
}

// Libraries round powers differently, so only exact ones are known.
Real Reals::Pow(const Real& a, const Real& b) const {
  if (!IsConstant(b)) return {};
  if (b.constant == 1) return a;
  if (!IsConstant(a)) return {};
  const double power = std::pow(a.constant, b.constant);
  const bool is_small_whole = power == std::trunc(power) && std::abs(power) < 0x1p24 &&
                              power != 0 && a.constant == std::trunc(a.constant);
  const bool is_exact = b.constant == 0.5 ? power * power == a.constant
                                          : b.constant >= 0 && b.constant == std::trunc(b.constant);
  return is_small_whole && is_exact ? FromConstant(power) : Real{};
}

}  // namespace anfer::analysis
