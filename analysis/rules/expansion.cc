#include "analysis/rules/expansion.h"

#include <algorithm>

#include "analysis/rules/may_fail.h"

namespace anfer::analysis {
namespace {

// No node has this id. The steps' fresh sizes stand here, apart from each rule's pending ones.
constexpr uint32_t kStepSite = Symbol::kPendingSite - 2;

bool IsOfAStep(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kFresh && symbol.site == kStepSite;
}

}  // namespace

Expansion::Expansion(std::span<const ValueId> operands, const RuleEnvironment& environment)
    : environment_(environment),
      operand_count_(operands.size()),
      fresh_{environment.algebra.table(), kStepSite} {
  for (const ValueId operand : operands) {
    Add({Step::Kind::kOperand, operand});
    // Inside another expansion, the operands may hold sizes that its steps made.
    Substitute(domain(), operand, [&](SizeId id) {
      const Symbol& symbol = *fresh_.table.AsSymbol(id);
      if (IsOfAStep(symbol)) fresh_.next = std::max(fresh_.next, symbol.index + 1);
      return id;
    });
  }
}

bool Expansion::Has(size_t operand) const {
  return operand < operand_count_ && steps_[operand].value != kNone;
}

void Expansion::RefuseOperands(const std::string& message) const {
  throw Refusal{{"arity", message}};
}

Expansion::Handle Expansion::Add(Step step) {
  for (const Handle operand : step.operands) step.is_phantom |= steps_[operand].is_phantom;
  step.may_fail &= !step.is_phantom;
  steps_.push_back(std::move(step));
  return steps_.size() - 1;
}

Expansion::Handle Expansion::Literal(ValueId value) { return Add({Step::Kind::kLiteral, value}); }

Expansion::Handle Expansion::Tensor(const ir::TensorLiteral& tensor) {
  return Add({.kind = Step::Kind::kTensor,
              .value = environment_.values.FromLiteral(tensor),
              .bytes = std::string(tensor.bytes)});
}

Expansion::Handle Expansion::Tuple(std::span<const Handle> items) {
  ValueList values;
  for (const Handle item : items) values.push_back(ValueOf(item));
  return Add({Step::Kind::kApply,
              environment_.values.Tuple(values),
              ir::MakePrimitive(op::kTuple),
              {items.begin(), items.end()}});
}

Expansion::Handle Expansion::Item(Handle sequence, size_t index) {
  const AbstractValue& whole = environment_.values[ValueOf(sequence)];
  const bool is_list = whole.kind == ValueKind::kList;
  if ((!is_list && whole.kind != ValueKind::kTuple) || index >= whole.children.size()) {
    throw Refusal{{"index-range", "there is no such item"}};
  }
  const Handle position = Literal(environment_.values.Scalar(
      ir::DType::kInt64, environment_.values.sizes().Constant(static_cast<int64_t>(index))));
  return Add({Step::Kind::kApply,
              whole.children[index],
              ir::MakePrimitive(is_list ? op::kAt : op::kGetItem),
              {sequence, position}});
}

Expansion::Handle Expansion::Apply(ir::Primitive primitive, std::span<const Handle> operands) {
  const auto no_rule = [](const ir::Primitive& /*primitive*/) { return CustomRule(); };
  return Apply(ir::Resolved(std::move(primitive)), operands, no_rule, nullptr);
}

Expansion::Handle Expansion::Apply(
    ir::Primitive primitive, std::span<const Handle> operands,
    absl::FunctionRef<CustomRule(const ir::Primitive&)> find_custom_rule,
    std::shared_ptr<const void> owner) {
  const OpRule* rule = FindRule(primitive);
  const CustomRule custom = rule == nullptr ? find_custom_rule(primitive) : nullptr;
  if (rule == nullptr && !custom)
    throw Refusal{{"unsupported", "no rule for " + primitive.QualifiedName()}};
  ValueList values;
  for (const Handle operand : operands) values.push_back(ValueOf(operand));
  RuleOutcome outcome = custom ? custom(primitive, values, environment_)
                               : ApplyRule(*rule, primitive, values, environment_);
  if (outcome.problem) throw Refusal{*std::move(outcome.problem)};

  const Domain known = domain();
  Instantiation instantiate(known, fresh_);
  const ValueId value = instantiate(outcome.result);
  for (const ConditionId each : outcome.requirements) requirements_.push_back(instantiate(each));
  const bool may_fail =
      !outcome.requirements.empty() || OperatorMayFail(known, primitive, values, value);
  return Add({.kind = Step::Kind::kApply,
              .value = value,
              .primitive = std::move(primitive),
              .operands = {operands.begin(), operands.end()},
              .may_fail = may_fail,
              .owner = std::move(owner)});
}

Expansion::Handle Expansion::Retyped(Handle handle, ValueId value) {
  return Add({Step::Kind::kAlias, value, {}, {handle}});
}

Expansion::Handle Expansion::Phantom(ValueId value) {
  return Add({.kind = Step::Kind::kLiteral, .value = value, .is_phantom = true});
}

SizeId Expansion::WithoutStepSizes(SizeId size) const {
  return environment_.algebra.Substitute(
      size, [&](SizeId id) { return IsOfAStep(*fresh_.table.AsSymbol(id)) ? SizeId{} : id; });
}

// Requirements on the steps' own sizes are dropped, since those may not reach the result.
RuleOutcome Expansion::Outcome(Handle result) const {
  const Domain known = domain();
  FreshSizes pending{known.sizes(), Symbol::kPendingSite};
  RuleOutcome outcome = {
      Occurrences(known.values, ValueOf(result), IsOfAStep).Renamed(known, [&](Symbol symbol) {
        if (known.sizes().HasLocal(symbol.at_most)) symbol.at_most = {};
        return pending.Make(symbol);
      })};
  for (const ConditionId each : requirements_) {
    bool is_private = false;
    known.algebra.Substitute(each, [&](SizeId symbol) {
      is_private |= IsOfAStep(*known.sizes().AsSymbol(symbol));
      return symbol;
    });
    if (!is_private) outcome.requirements.push_back(each);
  }
  return outcome;
}

}  // namespace anfer::analysis
