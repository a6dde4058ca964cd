#include "analysis/engine/transfer.h"

#include <string>
#include <utility>

#include "analysis/domain/constants.h"
#include "analysis/domain/fact_flow.h"
#include "analysis/domain/fact_table.h"
#include "analysis/rules/movement.h"

namespace anfer::analysis {

ValueId Transfer::OfConstant(ValueId value, UserDomain::Bytes bytes, TensorSource source) const {
  FactTable& table = *domain_.values.facts();
  const ValueKind kind = domain_[value].kind;
  if (kind != ValueKind::kTensor && kind != ValueKind::kString) {
    return WithOwnFacts(domain_.values, value, table.fixed());
  }
  return WithOwnFacts(domain_.values, value, table.Make([&](const UserDomain& each, size_t) {
    return each.OfConstant(domain_, value, bytes, source);
  }));
}

ValueId Transfer::OfConstant(const ir::Module& module, const ir::Constant& constant,
                             ValueId value) const {
  if (constant.kind != ir::Constant::Kind::kTensor) return OfConstant(value);
  std::string storage;
  std::optional<std::string_view> bytes;
  const auto load = [&] {
    if (!bytes) bytes = module.Load(module[constant.tensor()], storage).bytes;
    return *bytes;
  };
  return OfConstant(value, load, {&module, constant.tensor()});
}

ValueId Transfer::OfConstant(ValueId value) const {
  const std::string bytes = LiteralBytes(domain_.values, value);
  return OfConstant(value, [&]() -> std::string_view { return bytes; });
}

ValueId Transfer::OfInput(std::string_view name, ValueId value) const {
  FactTable& table = *domain_.values.facts();
  return Decided(WithFacts(domain_.values, value, table.Make([&](const UserDomain& each, size_t) {
    return each.OfInput(domain_, name, value);
  })));
}

ValueId Transfer::OfOperator(const ir::Primitive& primitive, std::span<const ValueId> operands,
                             ValueId result) const {
  const ValueId moved = MovedFacts(domain_.values, primitive, operands, result);
  if (moved.valid()) return moved;
  if (const Composite row = CompositeOfRow(primitive)) {
    const CompositeCode code = row.CodeFor(primitive, row.Shown(domain_, operands), domain_);
    // If only the operator's own rule accepts the operands, the domains are asked about it.
    if (!code.outcome.problem) return OfCode(code, operands, result);
  }
  return OfComputation(primitive, operands, result);
}

ValueId Transfer::OfCode(const CompositeCode& code, std::span<const ValueId> operands,
                         ValueId result) const {
  ValueList found(operands.begin(), operands.end());
  for (const Expansion::Step& step : std::span(code.steps).subspan(operands.size())) {
    ValueList inputs;
    for (const Expansion::Handle operand : step.operands) inputs.push_back(found[operand]);
    found.push_back(step.is_phantom ? step.value : OfStep(step, inputs));
  }
  return Inherited(domain_.values, result, {&found[code.result], 1});
}

ValueId Transfer::OfStep(const Expansion::Step& step, std::span<const ValueId> inputs) const {
  using Kind = Expansion::Step::Kind;
  ValueTable& values = domain_.values;
  if (step.kind == Kind::kLiteral) return OfConstant(step.value);
  if (step.kind == Kind::kTensor)
    return OfConstant(step.value, [&]() -> std::string_view { return step.bytes; });
  if (step.kind == Kind::kAlias) return Inherited(values, step.value, inputs);
  if (step.primitive.id == op::kTuple) return values.Tuple(inputs);
  if (step.primitive.id != op::kGetItem) return OfOperator(step.primitive, inputs, step.value);
  // An expansion takes a tuple's item only at a constant position.
  const int64_t at = values.sizes().AsConstant(values[inputs[1]].elements[0]).value_or(0);
  return values[inputs[0]].children[at];
}

ValueId Transfer::OfComputation(const ir::Primitive& primitive, std::span<const ValueId> operands,
                                ValueId result) const {
  ValueTable& values = domain_.values;
  FactTable& table = *values.facts();
  absl::InlinedVector<FactsId, 6> operand_facts;
  for (const ValueId operand : operands) operand_facts.push_back(CommonFacts(values, operand));
  const bool has_several = primitive.outputs > 1 && values[result].kind == ValueKind::kTuple;
  ValueList outputs = {result};
  if (has_several) outputs.assign(values[result].children.begin(), values[result].children.end());

  const auto report = [&](ir::Severity severity, std::string code, std::string message) {
    if (problems_ == nullptr) return;
    problems_->push_back(
        {.kind = severity == ir::Severity::kError ? Problem::Kind::kError : Problem::Kind::kWarning,
         .node = node_,
         .code = std::move(code),
         .message = WithoutGaps(std::move(message))});
  };
  const TransferCall call{domain_, primitive, operands, operand_facts, outputs, report};
  absl::InlinedVector<std::vector<UserDomain::Fact>, 2> by_domain;
  for (size_t at = 0; at < table.size(); ++at) {
    by_domain.push_back(table.domain(at).Transfer(call, at));
  }
  for (size_t output = 0; output < outputs.size(); ++output) {
    const FactsId facts =
        table.Make([&](const UserDomain&, size_t at) { return std::move(by_domain[at][output]); });
    outputs[output] = Decided(WithFacts(values, outputs[output], facts));
  }
  return has_several ? values.Tuple(outputs) : outputs[0];
}

// A boolean that a domain decides becomes a constant, which selectors and the specializer read.
ValueId Transfer::Decided(ValueId id) const {
  const AbstractValue& value = domain_[id];
  if (!value.facts.valid() || value.kind != ValueKind::kTensor || value.dtype != ir::DType::kBool ||
      domain_.values.StaticCount(value) != 1) {
    return id;
  }
  const std::optional<bool> truth = domain_.values.facts()->Decide(value.facts);
  if (!truth) return id;
  ValueDraft draft(value);
  draft.elements = {SmallSize(*truth ? 1 : 0)};
  return draft.InternIn(domain_.values);
}

}  // namespace anfer::analysis
