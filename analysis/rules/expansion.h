#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/domain/renaming.h"
#include "analysis/rules/rule.h"
#include "ir/decomposition.h"

namespace anfer::analysis {

// The code of a decomposed operator, typed as it is written.
class Expansion final : public ir::Decomposer {
 public:
  struct Step {
    enum class Kind : uint8_t { kOperand, kLiteral, kTensor, kApply, kAlias };
    Kind kind;
    ValueId value;
    ir::Primitive primitive;
    std::vector<Handle> operands;
    bool may_fail = false;
    bool is_phantom = false;
    std::string bytes;                  // Of a tensor.
    std::shared_ptr<const void> owner;  // Of the tensors among the primitive's attributes.
  };

  // Ends an expansion: the operator must fail.
  struct Refusal {
    RuleProblem problem;
  };

  Expansion(std::span<const ValueId> operands, const RuleEnvironment& environment);

  size_t operand_count() const { return operand_count_; }
  bool Has(size_t operand) const override;
  Domain domain() const { return {environment_.values, environment_.algebra}; }
  ValueId ValueOf(Handle handle) const { return steps_.at(handle).value; }

  // Of a value that is a literal.
  Handle Literal(ValueId value);
  Handle Tensor(const ir::TensorLiteral& tensor);
  Handle Tuple(std::span<const Handle> items);
  // Of a tuple, or of a list whose items are known one by one.
  Handle Item(Handle sequence, size_t index);
  // Throws Refusal if the operator must fail.
  Handle Apply(ir::Primitive primitive, std::span<const Handle> operands) override;
  // Likewise for a resolved primitive, which may have a custom rule.
  Handle Apply(ir::Primitive primitive, std::span<const Handle> operands,
               absl::FunctionRef<CustomRule(const ir::Primitive&)> find_custom_rule,
               std::shared_ptr<const void> owner);
  // The same run-time value, described otherwise.
  Handle Retyped(Handle handle, ValueId value);
  // A value to look at, of which no code is made. Nothing made from it may reach the result.
  Handle Phantom(ValueId value);

  // What the code as a whole gives and requires, as a rule would state it.
  RuleOutcome Outcome(Handle result) const;
  // Invalid if the size mentions one that only the steps know.
  SizeId WithoutStepSizes(SizeId size) const;
  // By handle.
  std::span<const Step> steps() const { return steps_; }
  std::vector<Step> TakeSteps() && { return std::move(steps_); }

 private:
  Handle Add(Step step);
  void RefuseOperands(const std::string& message) const override;

  const RuleEnvironment& environment_;
  size_t operand_count_;
  std::vector<Step> steps_;
  FreshSizes fresh_;
  std::vector<ConditionId> requirements_;
};

}  // namespace anfer::analysis
