// Engine::InferOperator.

#include <fmt/format.h>

#include "analysis/domain/value_draft.h"
#include "analysis/rules/message.h"
#include "analysis/rules/rule.h"
#include "api/convert.h"
#include "api/infer/operand_text.h"
#include "api/infer/rules.h"
#include "api/state.h"

namespace anfer {
namespace {

using detail::OperandText;

std::vector<std::string> Show(OperandText& text, const std::vector<analysis::ConditionId>& ids) {
  std::vector<std::string> conditions;
  for (const analysis::ConditionId id : ids) {
    if (std::string condition = text.Show(id); !condition.empty()) {
      conditions.push_back(std::move(condition));
    }
  }
  return conditions;
}

std::string Show(OperandText& text, const analysis::RuleProblem& problem) {
  std::vector<std::string> parts;
  for (const analysis::SizeId id : problem.sizes) {
    const Size size = text.Show(id);
    parts.push_back(size.known() ? size.text() : "?");
  }
  return analysis::Filled(problem.message, parts);
}

}  // namespace

OperatorResult Engine::InferOperator(const Operator& op, const std::vector<Operand>& inputs,
                                     const Options& options) const {
  const std::shared_ptr<detail::EngineState::Scratch> scratch = state_->CurrentScratch();
  analysis::Algebra algebra(scratch->sizes);
  OperandText text(scratch->values, algebra, OperandText::Author::kHost);
  std::vector<analysis::ConditionId> facts;
  for (const std::string& fact : options.facts) facts.push_back(text.ReadCondition(fact));
  algebra = algebra.With(facts);
  analysis::ValueList operands;
  for (const Operand& input : inputs) operands.push_back(text.Read(input));

  const ir::Primitive primitive = ir::Resolved(detail::ViewOf(op));
  const analysis::RuleEnvironment environment{scratch->values, algebra, options.may_assume};
  const analysis::OpRule* rule = analysis::FindRule(primitive);
  const analysis::CustomRule custom =
      rule == nullptr ? detail::FindCustomRule(options.rules, primitive) : nullptr;
  if (rule == nullptr && !custom) {
    detail::Fail("unknown-operator", fmt::format("no rule for the operator {}", op.name));
  }
  const analysis::RuleOutcome outcome = custom ? custom(primitive, operands, environment)
                                               : ApplyRule(*rule, primitive, operands, environment);
  if (outcome.result == analysis::kFailed && outcome.problem) {
    detail::Fail(outcome.problem->code, op.name + ": " + Show(text, *outcome.problem));
  }

  OperatorResult result{.requirements = Show(text, outcome.requirements),
                        .assumptions = Show(text, outcome.assumptions)};
  const analysis::AbstractValue& value = scratch->values[outcome.result];
  if (op.outputs > 1 && value.kind == analysis::ValueKind::kTuple) {
    for (const analysis::ValueId item : value.children) result.outputs.push_back(text.Show(item));
  } else {
    for (int output = 0; output < op.outputs; ++output) {
      result.outputs.push_back(text.Show(outcome.result));
    }
  }
  return result;
}

}  // namespace anfer
