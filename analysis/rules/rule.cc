#include "analysis/rules/rule.h"

#include <utility>

#include "analysis/dialects/linked.h"
#include "analysis/rules/expansion.h"
#include "analysis/rules/op_context.h"
#include "analysis/rules/op_rule.h"

namespace anfer::analysis {
namespace {

// Stands for the rules of the operators in a decomposition.
constexpr OpRule kByDecomposition = {op::kUnknown, nullptr};

RuleOutcome ApplyDecomposition(const ir::Primitive& primitive, std::span<const ValueId> operands,
                               const RuleEnvironment& environment) {
  // An expansion keeps no assumptions.
  const RuleEnvironment unassuming{environment.values, environment.algebra, false};
  RuleOutcome checked = OpContext(primitive, operands, unassuming).Run(&OpContext::Check);
  if (checked.problem) return checked;
  try {
    Expansion code(operands, unassuming);
    return code.Outcome(ir::DecompositionOf(primitive)(code, primitive).handle);
  } catch (Expansion::Refusal& refusal) {
    return {.result = kFailed, .problem = std::move(refusal.problem)};
  }
}

}  // namespace

const OpRule* FindRule(const ir::Primitive& primitive) {
  if (const OpRule* rule = LinkedRules().FindForAnyMode(primitive)) return rule;
  return ir::DecompositionOf(primitive) != nullptr ? &kByDecomposition : nullptr;
}

RuleOutcome ApplyRule(const OpRule& rule, const ir::Primitive& primitive,
                      std::span<const ValueId> operands, const RuleEnvironment& environment) {
  if (rule.infer == nullptr) return ApplyDecomposition(primitive, operands, environment);
  const auto apply = [&](bool may_assume) {
    return OpContext(primitive, operands, {environment.values, environment.algebra, may_assume})
        .Run([&](OpContext& op) {
          op.Check();
          rule.infer(op);
        });
  };
  RuleOutcome outcome = apply(environment.may_assume);
  // A failure may only show that the rule's assumptions cannot hold.
  if (outcome.result != kFailed || !environment.may_assume) return outcome;
  RuleOutcome unassuming = apply(false);
  return std::move(unassuming.result == kFailed ? outcome : unassuming);
}

}  // namespace anfer::analysis
