#pragma once

// Sizes that pass through floats.
//
// A ratio whose denominator is a power of two is the float's exact value as long as the numerator
// fits the significand. Any other ratio is a rounded quotient, which still rounds to the same
// integers as the exact one. The bound on the numerator is assumed only when the value is used, or
// before an operation that could hide its breach. Nothing is claimed where that bound would exclude
// sizes under 2^20.

#include "analysis/domain/value.h"
#include "analysis/rules/op_context.h"

namespace anfer::analysis {

enum class Rounding : uint8_t { kDown, kUp, kTowardsZero };

// Arithmetic in one float type. What it cannot prove comes back unknown.
class Reals {
 public:
  Reals(OpContext& op, ir::DType dtype) : op_(op), dtype_(dtype) {}

  Real FromInteger(Size value) const;
  Real FromConstant(double value) const;
  // An element of a tensor of any type, converted to this one.
  Real Read(const Tensor& tensor, int64_t index) const;
  Size ToInteger(const Real& value, Rounding rounding) const;

  Real Neg(const Real& a) const;
  Real Add(const Real& a, const Real& b) const;
  Real Sub(const Real& a, const Real& b) const;
  Real Mul(const Real& a, const Real& b) const;
  Real Div(const Real& a, const Real& b) const;
  Real Min(const Real& a, const Real& b) const;
  Real Max(const Real& a, const Real& b) const;
  Real Pow(const Real& a, const Real& b) const;
  Real Sqrt(const Real& a) const;
  Real Round(const Real& a, Rounding rounding) const;

 private:
  struct Ratio;

  bool IsFollowed() const;
  Ratio AsRatio(const Real& value) const;
  Real FromRatio(const Ratio& ratio) const;
  bool AssumeFits(Size numerator, int spare_bits = 0) const;

  OpContext& op_;
  ir::DType dtype_;
};

inline bool IsConstant(const Real& value) { return value.kind == Real::Kind::kConstant; }

// The integer as a value of an integer type: unknown if it may wrap.
Size FitInteger(OpContext& op, Size value, ir::DType dtype);

}  // namespace anfer::analysis
