#include "specialize/composites.h"

#include <algorithm>
#include <utility>

#include "analysis/domain/constants.h"
#include "ir/builder.h"
#include "specialize/node_facts.h"

namespace anfer::specialize {
namespace {

using analysis::Symbol;
using analysis::ValueKind;
using ir::NodeId;

// No node has this id. The steps' fresh sizes stand here, apart from each rule's pending ones.
constexpr uint32_t kStepSite = Symbol::kPendingSite - 2;

bool IsOfAStep(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kFresh && symbol.site == kStepSite;
}

}  // namespace

Expansion::Expansion(std::span<const ValueId> operands,
                     const analysis::RuleEnvironment& environment)
    : environment_(environment),
      operand_count_(operands.size()),
      fresh_{environment.algebra.table(), kStepSite} {
  for (const ValueId operand : operands) Add({Step::Kind::kOperand, operand});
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
  analysis::ValueList values;
  for (const Handle item : items) values.push_back(ValueOf(item));
  return Add({Step::Kind::kApply,
              environment_.values.Tuple(values),
              ir::MakePrimitive(op::kTuple),
              {items.begin(), items.end()}});
}

Expansion::Handle Expansion::Item(Handle sequence, size_t index) {
  const analysis::AbstractValue& whole = environment_.values[ValueOf(sequence)];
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
  primitive = ir::Resolved(std::move(primitive));
  const analysis::OpRule* rule = analysis::FindRule(primitive);
  if (rule == nullptr) throw Refusal{{"unsupported", "no rule for " + primitive.QualifiedName()}};
  analysis::ValueList values;
  for (const Handle operand : operands) values.push_back(ValueOf(operand));
  analysis::RuleOutcome outcome = ApplyRule(*rule, primitive, values, environment_);
  if (outcome.problem) throw Refusal{*std::move(outcome.problem)};

  const analysis::Domain known = domain();
  analysis::Instantiation instantiate(known, fresh_);
  const ValueId value = instantiate(outcome.result);
  for (const analysis::ConditionId each : outcome.requirements)
    requirements_.push_back(instantiate(each));
  const bool may_fail =
      !outcome.requirements.empty() || OperatorMayFail(known, primitive, values, value);
  return Add({Step::Kind::kApply,
              value,
              std::move(primitive),
              {operands.begin(), operands.end()},
              may_fail});
}

Expansion::Handle Expansion::Retyped(Handle handle, ValueId value) {
  return Add({Step::Kind::kAlias, value, {}, {handle}});
}

Expansion::Handle Expansion::Phantom(ValueId value) {
  return Add({.kind = Step::Kind::kLiteral, .value = value, .is_phantom = true});
}

// Requirements on the steps' own sizes are dropped, since those may not reach the result.
analysis::RuleOutcome Expansion::Outcome(Handle result) const {
  const analysis::Domain known = domain();
  analysis::FreshSizes pending{known.sizes(), Symbol::kPendingSite};
  analysis::RuleOutcome outcome = {analysis::Occurrences(known.values, ValueOf(result), IsOfAStep)
                                       .Renamed(known, [&](Symbol symbol) {
                                         if (known.sizes().HasLocal(symbol.at_most))
                                           symbol.at_most = {};
                                         return pending.Make(symbol);
                                       })};
  for (const analysis::ConditionId each : requirements_) {
    bool is_private = false;
    known.algebra.Substitute(each, [&](analysis::SizeId symbol) {
      is_private |= IsOfAStep(*known.sizes().AsSymbol(symbol));
      return symbol;
    });
    if (!is_private) outcome.requirements.push_back(each);
  }
  return outcome;
}

const Composites::Code& Composites::CodeFor(const ir::Primitive& primitive,
                                            std::span<const ValueId> operands,
                                            const analysis::RuleEnvironment& environment) {
  Key key{&primitive, {operands.begin(), operands.end()}};
  if (!keeps_sizes_) {
    for (ValueId& operand : key.second)
      operand = WithoutLocalSizes({environment.values, environment.algebra}, operand);
  }
  if (const auto found = codes_.find(key); found != codes_.end()) return *found->second;
  auto code = std::make_unique<Code>();
  try {
    Expansion expansion(key.second, environment);
    code->result = expander_(primitive, expansion);
    code->outcome = expansion.Outcome(code->result);
    code->steps = std::move(expansion.steps_);
  } catch (Expansion::Refusal& refusal) {
    code->outcome = {.result = analysis::kFailed, .problem = std::move(refusal.problem)};
  }
  return *(codes_[std::move(key)] = std::move(code));
}

analysis::CustomRule Composites::RuleFor(const ir::Primitive& primitive) {
  if (primitive.domain != domain_) return {};
  return [this](const ir::Primitive& applied, std::span<const ValueId> operands,
                const analysis::RuleEnvironment& environment) {
    return CodeFor(applied, operands, environment).outcome;
  };
}

NodeId Composites::Emit(TypedModule& program, const Code& code, NodeId composite,
                        std::vector<NodeId>& body) {
  using Kind = Expansion::Step::Kind;
  ir::Module& module = program.module();
  const ir::Node original = module[composite];
  const analysis::Domain domain = program.domain();
  ir::Builder build(module, original.owner);
  std::vector<NodeId> nodes(code.steps.size());
  const auto is_folded = [&](const Expansion::Step& step) {
    return step.kind != Kind::kOperand && step.kind != Kind::kAlias && !step.may_fail &&
           IsLiteral(domain.values, step.value);
  };

  std::vector<bool> is_needed(code.steps.size(), false);
  is_needed[code.result] = true;
  for (size_t at = code.steps.size(); at-- > 0;) {
    const Expansion::Step& step = code.steps[at];
    is_needed[at] = is_needed[at] || step.may_fail;
    if (!is_needed[at] || is_folded(step)) continue;
    for (const Expansion::Handle operand : step.operands) is_needed[operand] = true;
  }
  for (size_t at = 0; at < code.steps.size(); ++at) {
    if (!is_needed[at]) continue;
    const Expansion::Step& step = code.steps[at];
    std::vector<NodeId> operands;
    for (const Expansion::Handle operand : step.operands) operands.push_back(nodes[operand]);
    if (step.kind == Kind::kOperand) {
      nodes[at] = original.arguments()[at];
    } else if (step.kind == Kind::kAlias) {
      nodes[at] = operands[0];
    } else if (step.kind == Kind::kTensor) {
      std::vector<int64_t> dims;
      for (const analysis::SizeId dim : domain[step.value].dims)
        dims.push_back(domain.sizes().AsConstant(dim).value_or(0));
      nodes[at] = build.Tensor(domain[step.value].dtype, dims, step.bytes);
    } else if (is_folded(step)) {
      nodes[at] = AddLiteral(domain.values, step.value, module);
    } else {
      nodes[at] = program.NewApply(original.owner, build.Function(step.primitive), operands,
                                   {program.Portable(program.Erased(step.value)), step.may_fail},
                                   original.location);
      body.push_back(nodes[at]);
    }
  }
  return nodes[code.result];
}

bool Composites::Expand(TypedModule& program) {
  ir::Module& module = program.module();
  const analysis::Domain domain = program.domain();
  const analysis::RuleEnvironment environment{domain.values, domain.algebra, false};
  ir::SideTable<NodeId, NodeId> replacements;
  const auto resolve = [&](NodeId& use) {
    if (replacements.Get(use).valid()) use = replacements.Get(use);
  };
  bool has_changed = false;
  for (ir::GraphId id{0}; id.index < module.graph_count(); ++id.index) {
    ir::Graph& graph = module[id];
    for (const NodeId node : std::exchange(graph.body, {})) {
      // What stands for an operand may be described otherwise than the analysis saw it.
      analysis::ValueList operands;
      const ir::Primitive* primitive = module.AppliedPrimitive(node);
      const bool is_composite = primitive != nullptr && primitive->domain == domain_;
      for (const NodeId operand : module[node].arguments()) {
        if (is_composite) operands.push_back(program.ValueOf(operand));
      }
      for (NodeId& input : module[node].inputs) resolve(input);
      if (!is_composite) {
        graph.body.push_back(node);
        continue;
      }
      const Code& code = CodeFor(*primitive, operands, environment);
      if (const std::optional<analysis::RuleProblem>& problem = code.outcome.problem) {
        throw ir::InputError(problem->code, module.PlaceOf(node), problem->message);
      }
      const NodeId replacement = Emit(program, code, node, graph.body);
      replacements[node] = replacement;
      has_changed = true;
    }
    resolve(graph.result);
  }
  return has_changed;
}

}  // namespace anfer::specialize
