#include "specialize/composites.h"

#include <algorithm>
#include <utility>

#include "analysis/domain/constants.h"
#include "analysis/engine/program.h"
#include "analysis/rules/message.h"
#include "ir/builder.h"

namespace anfer::specialize {
namespace {

using analysis::Composite;
using analysis::CompositeCode;
using analysis::Expansion;
using ir::NodeId;

NodeId EmitCode(TypedModule& program, const CompositeCode& code, NodeId composite,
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
      if (step.owner != nullptr) module.KeepAlive(step.owner);
      nodes[at] = program.NewApply(
          original.owner, build.Function(step.primitive), operands,
          {program.Portable(program.Erased(step.value)), step.may_fail, marks}, original.location);
      body.push_back(nodes[at]);
    }
  }
  return nodes[code.result];
}

// `code_for` is asked about each application of a primitive, and gives null to leave it as it is.
bool ExpandEach(
    TypedModule& program,
    absl::FunctionRef<const CompositeCode*(ir::PrimitiveId, std::span<const ValueId>)> code_for) {
  ir::Module& module = program.module();
  ir::SideTable<NodeId, NodeId> replacements;
  const auto resolve = [&](NodeId& use) {
    if (replacements.Get(use).valid()) use = replacements.Get(use);
  };
  bool has_changed = false;
  for (ir::GraphId id{0}; id.index < module.graph_count(); ++id.index) {
    ir::Graph& graph = module[id];
    for (const NodeId node : std::exchange(graph.body, {})) {
      const CompositeCode* code = nullptr;
      if (module.AppliedPrimitive(node) != nullptr && analysis::HasResult(program.ValueOf(node))) {
        // What stands for an operand may be described otherwise than the analysis saw it.
        analysis::ValueList operands;
        for (const NodeId operand : module[node].arguments())
          operands.push_back(program.ValueOf(operand));
        code = code_for(module.AsConstant(module[node].callee())->primitive(), operands);
      }
      for (NodeId& input : module[node].inputs) resolve(input);
      if (code == nullptr) {
        graph.body.push_back(node);
        continue;
      }
      if (const std::optional<analysis::RuleProblem>& problem = code->outcome.problem)
        throw ir::InputError(problem->code, module.PlaceOf(node), WithoutSizes(*problem));
      const NodeId replacement = EmitCode(program, *code, node, graph.body);
      replacements[node] = replacement;
      has_changed = true;
    }
    resolve(graph.result);
  }
  return has_changed;
}

const CompositeCode* WriteCode(const TypedModule& program, const Composite& composite,
                               ir::PrimitiveId id, std::span<const ValueId> operands,
                               CompositeCode& storage) {
  if (!composite) return nullptr;
  const analysis::Domain domain = program.domain();
  storage = composite.CodeFor(program.module()[id], composite.Shown(domain, operands), domain);
  return &storage;
}

}  // namespace

bool ExpandComposites(const analysis::Program& source, TypedModule& program) {
  if (!source.options().find_composite) return false;
  CompositeCode storage;
  return ExpandEach(program, [&](ir::PrimitiveId id, std::span<const ValueId> operands) {
    if (id.index < source.module().primitive_count())
      return source.OperatorOf(id).composite ? &source.CodeOf(id, operands) : nullptr;
    // A pass has added this primitive.
    return WriteCode(program, source.options().CompositeOf(program.module()[id]), id, operands,
                     storage);
  });
}

bool ExpandDecompositions(TypedModule& program,
                          absl::FunctionRef<bool(const ir::Primitive&)> is_wanted) {
  CompositeCode storage;
  return ExpandEach(program, [&](ir::PrimitiveId id, std::span<const ValueId> operands) {
    const ir::Primitive& primitive = program.module()[id];
    const Composite row = analysis::CompositeOfRow(primitive);
    return row && is_wanted(primitive) ? WriteCode(program, row, id, operands, storage) : nullptr;
  });
}

}  // namespace anfer::specialize
