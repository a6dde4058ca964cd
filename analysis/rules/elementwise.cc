// Operators that work element by element. They follow the contents of small tensors.

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "analysis/rules/failures.h"
#include "analysis/rules/op_context.h"
#include "analysis/rules/reals.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

using ir::DType;

constexpr Failure kOverflow = {"overflow", "the result does not fit in 64 bits"};

using IntegerOperation = Size (*)(Size, Size);
using RealOperation = Real (Reals::*)(const Real&, const Real&) const;

Tensor& ReturnBroadcast(OpContext& op) {
  // Before opset 7 the second operand is stretched over the first.
  if (op.HasAttribute("broadcast")) return op.ReturnLike(0);
  Shape shape = op.In(0).shape;
  bool has_rank = op.In(0).has_rank;
  for (int input = 1; input < op.input_count(); ++input) {
    shape = op.Broadcast(shape, op.In(input).shape);
    has_rank = has_rank && op.In(input).has_rank;
  }
  return has_rank ? op.Return(std::move(shape)) : op.Out();
}

// An element of an operand, at a position in the result.
Size IntegerAt(const OpContext& op, int input, Position position) {
  return op.In(input).Element(op.HasAttribute("axis") ? -1 : IndexOf(op.In(input), position));
}

Real RealAt(const OpContext& op, const Reals& reals, int input, Position position) {
  return reals.Read(op.In(input), op.HasAttribute("axis") ? -1 : IndexOf(op.In(input), position));
}

// Overflow on scalars is an error, so their formulas need no room.
Size Fit(OpContext& op, Size value) {
  return op.Out().is_scalar ? value : FitInteger(op, value, op.Out().dtype);
}

// Fills the result with an operation that is folded over all operands.
void FoldContents(OpContext& op, IntegerOperation integer, RealOperation real, bool may_wrap) {
  Tensor& result = op.Out();
  const Reals reals(op, result.dtype);
  ForEachPosition(result, [&](Position at) {
    if (result.is_integral()) {
      Size value = IntegerAt(op, 0, at);
      for (int input = 1; input < op.input_count(); ++input) {
        const Size next = IntegerAt(op, input, at);
        const bool folds = value.number() && next.number();
        value = integer(value, next);
        if (folds && !value.known() && result.is_scalar) op.Fail(kOverflow);
      }
      result.elements.push_back(may_wrap ? Fit(op, value) : value);
    } else if (real != nullptr) {
      Real value = RealAt(op, reals, 0, at);
      for (int input = 1; input < op.input_count(); ++input) {
        value = (reals.*real)(value, RealAt(op, reals, input, at));
      }
      result.reals.push_back(value);
    }
  });
}

// Extents are followed only for index tensors that are too large to be followed whole.
bool FollowsExtent(OpContext& op) {
  return op.Out().dtype == DType::kInt64 && op.Out().elements.empty() && op.input_count() <= 2;
}

// Whether every element of one operand meets every element of the other.
bool AreIndependent(const Tensor& a, const Tensor& b) {
  if (!a.has_rank || !b.has_rank) return false;
  for (int back = 1; back <= std::min(a.rank(), b.rank()); ++back) {
    if (!a.shape[a.rank() - back].Is(1) && !b.shape[b.rank() - back].Is(1)) return false;
  }
  return true;
}

// For an operation that never falls as either operand rises.
void CombineExtents(OpContext& op, const Extent& a, const Extent& b, IntegerOperation operation) {
  const Size lowest = operation(a.lowest, b.lowest);
  const Size highest = operation(a.highest, b.highest);
  if (!lowest.known() || !highest.known() || lowest.has_data() || highest.has_data()) return;
  const bool meet = a.is_uniform() || b.is_uniform() || AreIndependent(op.In(0), op.In(1));
  op.Out().extent = {lowest, highest, meet && a.lowest_attained && b.lowest_attained,
                     meet && a.highest_attained && b.highest_attained};
}

Extent Negated(const Extent& a) {
  return {-a.highest, -a.lowest, a.highest_attained, a.lowest_attained};
}

void InferMonotone(OpContext& op, IntegerOperation integer, RealOperation real, bool may_wrap) {
  ReturnBroadcast(op);
  FoldContents(op, integer, real, may_wrap);
  if (FollowsExtent(op)) CombineExtents(op, op.In(0).FindExtent(), op.In(1).FindExtent(), integer);
}

void InferAdd(OpContext& op) { InferMonotone(op, operator+, &Reals::Add, true); }
void InferMin(OpContext& op) { InferMonotone(op, Min, &Reals::Min, false); }
void InferMax(OpContext& op) { InferMonotone(op, Max, &Reals::Max, false); }

void InferSub(OpContext& op) {
  ReturnBroadcast(op);
  FoldContents(op, operator-, &Reals::Sub, true);
  if (!FollowsExtent(op)) return;
  CombineExtents(op, op.In(0).FindExtent(), Negated(op.In(1).FindExtent()), operator+);
}

void InferMul(OpContext& op) {
  ReturnBroadcast(op);
  FoldContents(op, operator*, &Reals::Mul, true);
  if (!FollowsExtent(op)) return;
  Extent scaled = op.In(0).FindExtent();
  Extent factor = op.In(1).FindExtent();
  if (!factor.is_uniform()) std::swap(scaled, factor);
  if (!factor.is_uniform()) return;
  if (SurelyAtMost(0, factor.lowest)) {
    CombineExtents(op, scaled, factor, operator*);
  } else if (SurelyAtMost(factor.lowest, 0)) {
    CombineExtents(op, Negated(scaled), Negated(factor), operator*);
  }
}

// Integers cannot be divided by 0, nor can Python's floats.
void RequireDivisor(OpContext& op) {
  const Tensor& result = op.Out();
  const Tensor& divisor = op.In(1);
  if (result.is_integral() && result.has_rank) {
    for (const Size element : divisor.elements) {
      if (element.has_data() || SurelyDiffer(element, 0)) continue;
      op.Require(IsEmpty(result.shape) || element != 0, kDivisionByZero);
    }
  } else if (result.is_scalar) {
    const Real value = Reals(op, result.dtype).Read(divisor, 0);
    if (IsConstant(value) && value.constant == 0) op.Fail(kDivisionByZero);
  }
}

void InferDiv(OpContext& op) {
  ReturnBroadcast(op);
  RequireDivisor(op);
  FoldContents(op, TruncDiv, &Reals::Div, true);
  if (!FollowsExtent(op)) return;
  const Extent divisor = op.In(1).FindExtent();
  if (divisor.is_uniform() && SurelyAtMost(1, divisor.lowest)) {
    CombineExtents(op, op.In(0).FindExtent(), divisor, TruncDiv);
  }
}

Size TruncMod(Size a, Size b) { return b.Is(-1) ? 0 : a - b * TruncDiv(a, b); }

void InferMod(OpContext& op) {
  Tensor& result = ReturnBroadcast(op);
  RequireDivisor(op);
  FoldContents(op, op.Flag("fmod") ? TruncMod : operator%, nullptr, false);
  if (!result.is_scalar || result.is_integral()) return;
  const Reals reals(op, result.dtype);
  const Real a = reals.Read(op.In(0), 0);
  const Real b = reals.Read(op.In(1), 0);
  if (!IsConstant(a) || !IsConstant(b)) return;
  double rest = std::fmod(a.constant, b.constant);
  if (!op.Flag("fmod")) {
    if (rest != 0 && (rest < 0) != (b.constant < 0)) rest += b.constant;
    if (rest == 0) rest = std::copysign(0.0, b.constant);
  }
  result.reals = {Real::Of(rest)};
}

// Runtimes take integer powers through doubles.
Size IntegerPower(Size base, Size exponent) {
  constexpr int64_t kExactLimit = int64_t{1} << 53;
  const int64_t count = exponent.number().value_or(-1);
  if (count < 0 || count > (base.number() ? 64 : 2)) return {};
  Size power = 1;
  for (int64_t step = 0; step < count; ++step) power = power * base;
  const int64_t number = power.number().value_or(0);
  return number > -kExactLimit && number < kExactLimit ? power : Size();
}

void InferPow(OpContext& op) {
  const Tensor& base = op.In(0);
  const Tensor& exponent = op.In(1);
  if (base.is_scalar != exponent.is_scalar || base.is_scalar) {
    const bool swaps = base.is_scalar && !exponent.is_scalar;
    const DType strong = swaps ? exponent.dtype : op.Out().dtype;
    op.Out().dtype = strong == DType::kUnknown
                         ? strong
                         : ir::PromoteWeak(strong, swaps ? base.dtype : exponent.dtype);
  }
  Tensor& result = ReturnBroadcast(op);
  const Reals reals(op, result.dtype);
  ForEachPosition(result, [&](Position at) {
    if (result.is_integral()) {
      result.elements.push_back(Fit(op, IntegerPower(IntegerAt(op, 0, at), IntegerAt(op, 1, at))));
      return;
    }
    const Real a = RealAt(op, reals, 0, at);
    const Real b = RealAt(op, reals, 1, at);
    const bool folds = result.is_scalar && IsConstant(a) && IsConstant(b);
    result.reals.push_back(folds ? Real::Of(std::pow(a.constant, b.constant)) : reals.Pow(a, b));
  });
}

template <typename T>
Condition Compare(ir::OpId id, T a, T b) {
  if (id == op::kEqual) return a == b;
  if (id == op::kGreater || id == op::kGreaterOrEqual) std::swap(a, b);
  return id == op::kGreaterOrEqual || id == op::kLessOrEqual ? a <= b : a < b;
}

// A formula for a test on a tensor's elements would be long and decide nothing.
Size Indicator(Condition condition, bool has_data) {
  return has_data && !condition.holds() && !condition.fails() ? Size() : Indicator(condition);
}

void InferComparison(OpContext& op) {
  Tensor& result = ReturnBroadcast(op);
  const Tensor& a = op.In(0);
  const Tensor& b = op.In(1);
  const bool swaps = a.is_scalar && !b.is_scalar;
  const Reals reals(op,
                    swaps ? ir::PromoteWeak(b.dtype, a.dtype) : ir::PromoteWeak(a.dtype, b.dtype));
  ForEachPosition(result, [&](Position at) {
    if (a.is_integral() && b.is_integral()) {
      const Size x = IntegerAt(op, 0, at);
      const Size y = IntegerAt(op, 1, at);
      const bool is_data = !result.is_scalar && (x.has_data() || y.has_data());
      result.elements.push_back(Indicator(Compare(op.id(), x, y), is_data));
      return;
    }
    const Real x = RealAt(op, reals, 0, at);
    const Real y = RealAt(op, reals, 1, at);
    // Scalars compare exactly, and a large integer may only have been rounded to the float.
    const bool is_doubtful = result.is_scalar && a.dtype != b.dtype && x.constant == y.constant &&
                             std::abs(x.constant) >= 0x1p53;
    const bool folds = IsConstant(x) && IsConstant(y) && !is_doubtful;
    result.elements.push_back(folds ? Indicator(Compare(op.id(), x.constant, y.constant)) : Size());
  });
}

Size BothTrue(Size a, Size b) { return a.Is(0) || b.Is(0) ? 0 : Min(a, b); }
Size EitherTrue(Size a, Size b) { return a.Is(1) || b.Is(1) ? 1 : Max(a, b); }
Size OneTrue(Size a, Size b) { return Max(a - b, b - a); }

template <IntegerOperation kOperation>
void InferLogical(OpContext& op) {
  ReturnBroadcast(op);
  FoldContents(op, kOperation, nullptr, false);
}

template <typename Operation>
Size OnNumbers(Size a, Size b) {
  return a.number() && b.number() ? Size(Operation()(*a.number(), *b.number())) : Size();
}

void InferWhere(OpContext& op) {
  Tensor& result = ReturnBroadcast(op);
  const Reals reals(op, result.dtype);
  ForEachPosition(result, [&](Position at) {
    const Size flag = IntegerAt(op, 0, at);
    if (result.is_integral()) {
      result.elements.push_back(Select(flag >= 1, IntegerAt(op, 1, at), IntegerAt(op, 2, at)));
    } else {
      result.reals.push_back(flag.number() ? RealAt(op, reals, flag.Is(0) ? 2 : 1, at) : Real{});
    }
  });
}

void InferClip(OpContext& op) {
  Tensor& result = op.ReturnLike(0);
  if (op.version() < 11) return;
  for (const int limit : {1, 2}) {
    if (op.Has(limit)) op.Single(limit);
  }
  const auto clip = [&](Size value) {
    if (op.Has(1)) value = Max(value, op.In(1).Element(0));
    return op.Has(2) ? Min(value, op.In(2).Element(0)) : value;
  };
  const Reals reals(op, result.dtype);
  for (int64_t at = 0; at < result.TrackedCount().value_or(0); ++at) {
    if (result.is_integral()) {
      result.elements.push_back(clip(op.In(0).Element(at)));
      continue;
    }
    Real value = reals.Read(op.In(0), at);
    // A bound that is left out may be the greatest finite number.
    if (IsConstant(value) && std::isinf(value.constant)) value = {};
    if (op.Has(1)) value = reals.Max(value, reals.Read(op.In(1), 0));
    result.reals.push_back(op.Has(2) ? reals.Min(value, reals.Read(op.In(2), 0)) : value);
  }
  const Extent& extent = op.In(0).extent;
  result.extent = {clip(extent.lowest), clip(extent.highest), extent.lowest_attained,
                   extent.highest_attained};
}

Size UnaryInteger(OpContext& op, Size x) {
  const ir::OpId id = op.id();
  if (id == op::kNot) return 1 - x;
  if (id == op::kRelu) return Max(x, 0);
  if (id == op::kSign) return Min(Max(x, -1), 1);
  if (id == op::kBitwiseNot) return Fit(op, -1 - x);
  if (id != op::kNeg && id != op::kAbs) return {};
  if (x.Is(INT64_MIN) && op.Out().is_scalar) op.Fail(kOverflow);
  return Fit(op, id == op::kNeg ? -x : Max(x, -x));
}

Real UnaryReal(ir::OpId id, const Reals& reals, const Real& x) {
  if (id == op::kNeg) return reals.Neg(x);
  if (id == op::kFloor) return reals.Round(x, Rounding::kDown);
  if (id == op::kCeil) return reals.Round(x, Rounding::kUp);
  if (id == op::kSqrt) return reals.Sqrt(x);
  if (id == op::kReciprocal) return reals.Div(Real::Of(1), x);
  if (id == op::kRelu) return reals.Max(x, Real::Of(0));
  if (!IsConstant(x)) return id == op::kAbs ? reals.Max(x, reals.Neg(x)) : Real{};
  if (id == op::kAbs) return Real::Of(std::abs(x.constant));
  if (id == op::kRound) return Real::Of(std::nearbyint(x.constant));
  return x.constant > 0 || x.constant < 0 ? Real::Of(std::copysign(1.0, x.constant)) : Real{};
}

// Those whose results every runtime rounds alike.
void InferExactUnary(OpContext& op) {
  Tensor& result = op.ReturnLike(0);
  const Reals reals(op, result.dtype);
  for (int64_t at = 0; at < result.TrackedCount().value_or(0); ++at) {
    if (result.is_integral()) {
      result.elements.push_back(UnaryInteger(op, op.In(0).Element(at)));
    } else {
      result.reals.push_back(UnaryReal(op.id(), reals, reals.Read(op.In(0), at)));
    }
  }
  if (op.id() == op::kNeg && FollowsExtent(op)) {
    CombineExtents(op, Negated(op.In(0).extent), Extent::Uniform(0), operator+);
  }
}

// Folds a scalar as Python's math module would.
template <double (*kFunction)(double)>
void InferMath(OpContext& op) {
  if (op.Out().is_scalar) op.Out().dtype = DType::kFloat64;
  Tensor& result = op.ReturnLike(0);
  if (!result.is_scalar) return;
  const Real x = Reals(op, result.dtype).Read(op.In(0), 0);
  if (IsConstant(x)) result.reals = {Real::Of(kFunction(x.constant))};
}

void InferBroadcast(OpContext& op) { ReturnBroadcast(op); }

void InferBitShift(OpContext& op) {
  op.Choice("direction", "LEFT RIGHT");
  ReturnBroadcast(op);
}

void InferPRelu(OpContext& op) {
  // The specification stretches only the slope; ONNX Runtime stretches both.
  if (op.version() < 7 || !op.In(1).has_rank) {
    op.ReturnLike(0);
  } else {
    ReturnBroadcast(op);
  }
}

void InferDropout(OpContext& op) {
  op.ReturnLike(0);
  // Before opset 10 the specification gives the mask the input's type, and runtimes give bool.
  op.ReturnLike(0, 1).dtype =
      op.version() < 10 && op.id() == op::kDropout ? DType::kUnknown : DType::kBool;
}

// The bias, if any, has the length of the last axis.
void InferBiasedActivation(OpContext& op) {
  op.ReturnLike(0);
  if (op.Has(1)) op.RequireShape(1, {op.ShapeOfAtLeast(0, 1).back()});
}

void InferBiasSplitGelu(OpContext& op) {
  const Shape x = op.ShapeOf(0, 3);
  op.RequireShape(1, {x[2]});
  op.Return({x[0], x[1], op.RequireMultiple(x[2], 2)});
}

// The mask has one bit for each element.
void InferBitmaskDropout(OpContext& op) {
  op.ReturnLike(0);
  op.Return(1, {CeilDiv(op.In(0).count(), 32)});
}

void InferMurmurHash3(OpContext& op) {
  op.ReturnLike(0).dtype = op.Flag("positive", true) ? DType::kUInt32 : DType::kInt32;
}

constexpr OpRule kElementwiseRules[] = {
    {op::kAdd, InferAdd},
    {op::kSum, InferAdd},
    {op::kSub, InferSub},
    {op::kMul, InferMul},
    {op::kDiv, InferDiv},
    {{op::kMod, 1, 28}, InferMod},
    {op::kPow, InferPow},
    {op::kMin, InferMin},
    {op::kMax, InferMax},
    {op::kMean, InferBroadcast},
    {op::kEqual, InferComparison},
    {op::kGreater, InferComparison},
    {op::kGreaterOrEqual, InferComparison},
    {op::kLess, InferComparison},
    {op::kLessOrEqual, InferComparison},
    {op::kAnd, InferLogical<BothTrue>},
    {op::kOr, InferLogical<EitherTrue>},
    {op::kXor, InferLogical<OneTrue>},
    {op::kBitwiseAnd, InferLogical<OnNumbers<std::bit_and<>>>},
    {op::kBitwiseOr, InferLogical<OnNumbers<std::bit_or<>>>},
    {op::kBitwiseXor, InferLogical<OnNumbers<std::bit_xor<>>>},
    {{op::kBitShift, 1, 28}, InferBitShift},
    {op::kWhere, InferWhere},
    {op::kClip, InferClip},
    {op::kPRelu, InferPRelu},
    {op::kAbs, InferExactUnary},
    {op::kBitwiseNot, InferExactUnary},
    {op::kCeil, InferExactUnary},
    {op::kFloor, InferExactUnary},
    {op::kNeg, InferExactUnary},
    {op::kNot, InferExactUnary},
    {op::kReciprocal, InferExactUnary},
    {op::kRelu, InferExactUnary},
    {op::kRound, InferExactUnary},
    {op::kSign, InferExactUnary},
    {op::kSqrt, InferExactUnary},
    {op::kCos, InferMath<std::cos>},
    {op::kErf, InferMath<std::erf>},
    {op::kExp, InferMath<std::exp>},
    {op::kLog, InferMath<std::log>},
    {op::kSin, InferMath<std::sin>},
    {op::kTan, InferMath<std::tan>},
    {op::kTanh, InferMath<std::tanh>},
    {op::kAcos, InferSameShape},
    {op::kAcosh, InferSameShape},
    {op::kAsin, InferSameShape},
    {op::kAsinh, InferSameShape},
    {op::kAtan, InferSameShape},
    {op::kAtanh, InferSameShape},
    {{op::kCelu, 1, 28}, InferSameShape},
    {op::kCosh, InferSameShape},
    {op::kElu, InferSameShape},
    {op::kGelu, InferSameShape},
    {op::kHardSigmoid, InferSameShape},
    {op::kHardSwish, InferSameShape},
    {op::kIsInf, InferSameShape},
    {op::kIsNaN, InferSameShape},
    {op::kLeakyRelu, InferSameShape},
    {op::kMish, InferSameShape},
    {op::kSelu, InferSameShape},
    {op::kShrink, InferSameShape},
    {op::kSigmoid, InferSameShape},
    {op::kSinh, InferSameShape},
    {op::kSoftplus, InferSameShape},
    {op::kSoftsign, InferSameShape},
    {op::kSwish, InferSameShape},
    {op::kThresholdedRelu, InferSameShape},
    {op::kAffine, InferSameShape},
    {op::kImageScaler, InferSameShape},
    {op::kMemcpyFromHost, InferSameShape},
    {op::kMemcpyToHost, InferSameShape},
    {op::kParametricSoftplus, InferSameShape},
    {op::kScale, InferSameShape},
    {op::kScaledTanh, InferSameShape},
    {op::kDropout, InferDropout},
    {op::kMsBiasDropout, InferDropout},
    {op::kMsBiasSoftmax, InferSameShape},
    {op::kMsGelu, InferSameShape},
    {op::kMsQuickGelu, InferSameShape},
    {op::kMsBiasAdd, InferBiasedActivation},
    {op::kMsBiasGelu, InferBiasedActivation},
    {op::kMsFastGelu, InferBiasedActivation},
    {op::kMsBiasSplitGelu, InferBiasSplitGelu},
    {op::kMlBinarizer, InferSameShape},
    {op::kMlImputer, InferSameShape},
    {op::kMlNormalizer, InferSameShape},
    {op::kMlScaler, InferSameShape},
    {op::kMsBitmaskDropout, InferBitmaskDropout},
    {op::kMsBitmaskBiasDropout, InferBitmaskDropout},
    {op::kMsMurmurHash3, InferMurmurHash3},
    {op::kMsSampleOp, InferSameShape},
};

}  // namespace

std::span<const OpRule> ElementwiseRules() { return kElementwiseRules; }

}  // namespace anfer::analysis
