#include "specialize/composites.h"

#include <algorithm>
#include <utility>

#include "analysis/domain/constants.h"
#include "analysis/domain/fact_flow.h"
#include "analysis/engine/transfer.h"
#include "ir/builder.h"

namespace anfer::specialize {

using ir::NodeId;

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
    code->steps = std::move(expansion).TakeSteps();
  } catch (Expansion::Refusal& refusal) {
    code->outcome = {.result = analysis::kFailed, .problem = std::move(refusal.problem)};
  }
  return *(codes_[std::move(key)] = std::move(code));
}

ValueId Composites::Transfer(const ir::Primitive& primitive, std::span<const ValueId> operands,
                             ValueId result, const analysis::RuleEnvironment& environment,
                             const analysis::Transfer& transfer) {
  if (primitive.id != op::kNumpyComposite) return {};
  const Code& code = CodeFor(primitive, WithoutFacts(environment.values, operands), environment);
  return transfer.OfSteps(code.steps, code.result, operands, result);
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
  const Marks marks = program.FactsOf(composite).marks;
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
      nodes[at] = program.NewApply(
          original.owner, build.Function(step.primitive), operands,
          {program.Portable(program.Erased(step.value)), step.may_fail, marks}, original.location);
      body.push_back(nodes[at]);
    }
  }
  return nodes[code.result];
}

bool Composites::Expand(TypedModule& program) {
  return ExpandIf(program, [&](NodeId apply) {
    return program.module().AppliedPrimitive(apply)->domain == domain_;
  });
}

bool Composites::ExpandDecompositions(TypedModule& program,
                                      absl::FunctionRef<bool(const ir::Primitive&)> is_wanted) {
  const auto decompose = [](const ir::Primitive& primitive, Expansion& code) {
    return ir::DecompositionOf(primitive)(code, primitive).handle;
  };
  return Composites("", decompose, /*keeps_sizes=*/false).ExpandIf(program, [&](NodeId apply) {
    const ir::Primitive& primitive = *program.module().AppliedPrimitive(apply);
    return ir::DecompositionOf(primitive) != nullptr &&
           analysis::HasResult(program.ValueOf(apply)) && is_wanted(primitive);
  });
}

bool Composites::ExpandIf(TypedModule& program, absl::FunctionRef<bool(NodeId)> is_chosen) {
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
      const bool is_composite = primitive != nullptr && is_chosen(node);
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
