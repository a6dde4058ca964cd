#include "analysis/rules/may_fail.h"

#include <algorithm>

#include "ir/registry.h"

namespace anfer::analysis {
namespace {

// Whether the value is sizes alone, of which a rule states all that it requires.
bool IsMadeOfSizes(const Domain& domain, const AbstractValue& value) {
  return !value.elements.empty() &&
         std::all_of(value.elements.begin(), value.elements.end(),
                     [&](SizeId each) { return each.valid() && !domain.sizes().HasData(each); });
}

bool HasUnnamedSize(const AbstractValue& value) {
  return std::any_of(value.dims.begin(), value.dims.end(), [](SizeId dim) { return !dim.valid(); });
}

}  // namespace

bool IsWellKnown(const AbstractValue& value) {
  if (value.kind != ValueKind::kTensor) return value.kind != ValueKind::kUnknown;
  return value.has_rank && value.dtype != ir::DType::kUnknown;
}

bool OperatorMayFail(const Domain& domain, const ir::Primitive& primitive,
                     std::span<const ValueId> operands, ValueId result_id, CustomTraits traits) {
  const auto count = [&](const auto& test) {
    return std::count_if(operands.begin(), operands.end(),
                         [&](ValueId each) { return test(domain[each]); });
  };
  const ir::Fails fails = traits.is_removable ? ir::Fails::kOnSizes : ir::RowOf(primitive.id).fails;
  if (fails == ir::Fails::kNever || fails == ir::Fails::kAnyTime) return fails != ir::Fails::kNever;
  if (fails == ir::Fails::kWithIndices) return operands.size() != 1;
  // No requirement can be stated of a size without a name.
  if (count(IsWellKnown) < std::ssize(operands) ||
      (count(HasUnnamedSize) > 0 &&
       count([](const AbstractValue& each) { return !each.dims.empty(); }) > 1))
    return true;
  // Its author has ruled out overflow too.
  if (traits.is_removable) return false;
  const AbstractValue& result = domain[result_id];
  if (result.is_scalar && result.dtype == ir::DType::kInt64) {
    const bool is_named = !result.elements.empty() && result.elements[0].valid();
    const Interval bounds = is_named ? domain.algebra.Bounds(result.elements[0]) : Interval{};
    if (bounds.lower == INT64_MIN || bounds.upper == INT64_MAX) return true;
  }
  const auto is_sizes = [&](const AbstractValue& each) { return IsMadeOfSizes(domain, each); };
  if (count(is_sizes) == std::ssize(operands) && is_sizes(result)) return false;
  if (fails == ir::Fails::kUnlessFloats) return result.is_scalar || !ir::IsFloat(result.dtype);
  return fails == ir::Fails::kOnData;
}

}  // namespace anfer::analysis
