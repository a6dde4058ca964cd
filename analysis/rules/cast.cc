// Conversions between element types.

#include <fmt/format.h>

#include "analysis/rules/op_context.h"
#include "analysis/rules/reals.h"

namespace anfer::analysis {
namespace {

using ir::DType;

bool HoldsAllOf(DType to, DType from) {
  const bool is_integral = ir::IsInteger(from) || from == DType::kBool;
  return is_integral && ir::LimitsOf(to).lowest <= ir::LimitsOf(from).lowest &&
         ir::LimitsOf(to).highest >= ir::LimitsOf(from).highest;
}

Size CastElement(OpContext& op, int64_t index, DType to) {
  const Tensor& source = op.In(0);
  if (source.is_integral()) {
    const Size value = source.Element(index);
    if (HoldsAllOf(to, source.dtype)) return value;
    return to == DType::kBool ? Indicator(value != 0) : FitInteger(op, value, to);
  }
  const Real value = source.RealAt(index);
  if (to == DType::kBool) return IsConstant(value) ? Indicator(value.constant != 0) : Size();
  // Runtimes round, rather than cut, on the way to the 2- and 4-bit types.
  if (ir::BitWidth(to) < 8) return {};
  return FitInteger(op, Reals(op, source.dtype).ToInteger(value, Rounding::kTowardsZero), to);
}

void ReturnCast(OpContext& op, DType to) {
  const Tensor& source = op.In(0);
  Tensor& result = op.ReturnLike(0);
  result.dtype = to;
  result.is_scalar = result.is_scalar && HasScalarForm(to);
  for (int64_t at = 0; at < result.TrackedCount().value_or(0); ++at) {
    if (result.is_integral()) {
      result.elements.push_back(CastElement(op, at, to));
    } else {
      result.reals.push_back(Reals(op, to).Read(source, at));
    }
  }
  const ir::IntegerLimits limits = ir::LimitsOf(to);
  if (HoldsAllOf(to, source.dtype) || (SurelyAtMost(limits.lowest, source.extent.lowest) &&
                                       SurelyAtMost(source.extent.highest, limits.highest))) {
    result.extent = source.extent;
  }
}

void InferCast(OpContext& op) { ReturnCast(op, op.DTypeAttribute("to", DType::kUnknown)); }
void InferCastLike(OpContext& op) { ReturnCast(op, op.In(1).dtype); }

void InferBitCast(OpContext& op) {
  const DType from = op.In(0).dtype;
  const DType to = op.ReturnLike(0).dtype = op.DTypeAttribute("to", DType::kUnknown);
  if (from != DType::kUnknown && ir::BitWidth(from) != ir::BitWidth(to)) {
    op.Refuse("dtype",
              fmt::format("{} and {} differ in width", ir::LongName(from), ir::LongName(to)));
  }
}

constexpr OpRule kCastRules[] = {
    {{op::kCast, 1, 28}, InferCast},
    {op::kCastLike, InferCastLike},
    {op::kBitCast, InferBitCast},
};

}  // namespace

std::span<const OpRule> CastRules() { return kCastRules; }

}  // namespace anfer::analysis
