#include "analysis/domain/flags.h"

namespace anfer::analysis {

ConditionId ConditionOfFlag(const Domain& domain, ValueId flag) {
  const AbstractValue& value = domain[flag];
  if (value.dtype != ir::DType::kBool || value.elements.size() != 1) return {};
  return domain.algebra.LessEqual(SmallSize(1), value.elements[0]);
}

ConditionId ConditionOfResult(const Domain& domain, ir::OpId id, std::span<const ValueId> operands,
                              ValueId result, absl::FunctionRef<ConditionId(size_t)> of_operand) {
  if (!domain[result].is_scalar || domain[result].dtype != ir::DType::kBool)
    return ConditionOfFlag(domain, result);
  const Algebra& algebra = domain.algebra;
  const auto element = [&](size_t at) {
    const std::span<const SizeId> elements = domain[operands[at]].elements;
    return elements.size() == 1 ? elements[0] : SizeId{};
  };
  ConditionId found;
  if (id == op::kNot) found = algebra.Not(of_operand(0));
  if (id == op::kAnd || id == op::kOr) {
    const ConditionId a = of_operand(0);
    const ConditionId b = of_operand(1);
    if (a.valid() && b.valid()) found = id == op::kAnd ? algebra.And(a, b) : algebra.Or(a, b);
  }
  if (id == op::kEqual) found = algebra.Equal(element(0), element(1));
  if (id == op::kLess) found = algebra.Less(element(0), element(1));
  if (id == op::kLessOrEqual) found = algebra.LessEqual(element(0), element(1));
  return found.valid() ? found : ConditionOfFlag(domain, result);
}

}  // namespace anfer::analysis
