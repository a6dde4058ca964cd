#include "specialize/node_facts.h"

#include <algorithm>
#include <utility>

#include "analysis/domain/describe.h"
#include "analysis/result/entry_view.h"
#include "analysis/rules/may_fail.h"
#include "analysis/symbolic/format.h"
#include "specialize/entry_checks.h"

namespace anfer::specialize {
namespace {

using analysis::AbstractValue;
using analysis::Summary;
using analysis::ValueKind;
using ir::Builtin;

bool HasRequirement(const ir::Module& module, const Summary& summary, ir::NodeId node) {
  auto claim = std::partition_point(
      summary.claims.begin(), summary.claims.end(),
      [&](const analysis::RawClaim& each) { return module[each.node].slot < module[node].slot; });
  return claim != summary.claims.end() && claim->node == node;
}

// `module` has the primitives of `source`, under the same ids.
TypedModule WithTraitsOf(const analysis::Program& source, ir::Module module) {
  TypedModule program(std::move(module), source.generation(), source.domain().algebra);
  for (ir::PrimitiveId id{0}; id.index < source.module().primitive_count(); ++id.index) {
    if (source.OperatorOf(id).traits.is_pure) program.DeclarePure(id);
  }
  return program;
}

}  // namespace

bool MayFail(const analysis::Analysis& analysis, const Summary& summary, ir::NodeId id) {
  const ir::Module& module = analysis.program().module();
  const analysis::Domain& domain = analysis.program().domain();
  const ir::Node& node = module[id];
  const ValueId value = summary.values[node.slot];
  const auto type_of = [&](ir::NodeId input) -> const AbstractValue& {
    return domain[analysis.ValueOf(summary, input)];
  };
  if (!HasResult(value) || HasRequirement(module, summary, id)) return true;
  const ir::Primitive* primitive = module.AsPrimitive(node.callee());
  if (primitive == nullptr) {
    const size_t callees = type_of(node.callee()).children.size();
    return callees == 0 || callees != CallsAt(module, summary, id).size();
  }
  const auto is_vague = [&](ir::NodeId input) { return !IsWellKnown(type_of(input)); };
  switch (primitive->builtin) {
    case Builtin::kOperator: {
      analysis::ValueList operands;
      for (const ir::NodeId input : node.arguments())
        operands.push_back(analysis.ValueOf(summary, input));
      const ir::PrimitiveId callee = module.AsConstant(node.callee())->primitive();
      return OperatorMayFail(domain, *primitive, operands, value,
                             analysis.program().OperatorOf(callee).traits);
    }
    case Builtin::kGetItem:
      return is_vague(node.inputs[1]) || type_of(node.inputs[2]).elements.empty();
    case Builtin::kSwitchLayer:
      return is_vague(node.inputs[2]) || type_of(node.inputs[1]).elements.empty();
    case Builtin::kSwitch:
    case Builtin::kPartial:
    case Builtin::kLoad:
      return is_vague(node.inputs[1]);
    case Builtin::kAssign:
    case Builtin::kAssert:
      return true;
    default:
      return ir::IsHigherOrder(primitive->builtin);
  }
}

FailureText FailureAt(const analysis::Analysis& analysis, const Summary& summary,
                      ir::NodeId apply) {
  const analysis::Domain& domain = analysis.program().domain();
  const auto problem =
      std::find_if(summary.problems.begin(), summary.problems.end(),
                   [&](const analysis::Problem& each) { return each.node == apply; });
  if (problem == summary.problems.end()) return {"this function cannot be called here", "failure"};
  std::string message = problem->Text(
      [&](analysis::SizeId size) {
        return domain.sizes().HasLocal(size) ? "?" : FormatSize(domain.sizes(), size);
      },
      [&](ValueId value) { return Describe(domain.values, analysis.program().module(), value); });
  return {std::move(message), problem->code};
}

TypedModule EmptyLike(const analysis::Analysis& analysis) {
  return WithTraitsOf(analysis.program(), analysis.program().module().CloneWithoutGraphs());
}

TypedModule Annotated(const analysis::Analysis& analysis) {
  const analysis::Program& source = analysis.program();
  const ir::Module& module = source.module();
  const analysis::EntryView view(analysis);
  TypedModule program = WithTraitsOf(source, module.Clone());
  std::vector<bool> is_noted(module.node_count(), false);
  for (const Summary* summary : view.summaries()) {
    const ir::Graph& graph = module[summary->graph];
    const auto note = [&](ir::NodeId node, bool may_fail) {
      const ValueId value = program.Erased(summary->values[module[node].slot]);
      NodeFacts facts{summary == &analysis.entry() ? value : program.Portable(value), may_fail};
      if (is_noted[node.index]) {
        const NodeFacts known = program.FactsOf(node);
        facts = {view.Common(program.Portable(known.value), facts.value),
                 known.may_fail || may_fail};
      }
      is_noted[node.index] = true;
      program.SetFacts(node, facts);
    };
    for (const ir::Parameter& parameter : graph.parameters) note(parameter.node, false);
    for (const ir::NodeId node : graph.body) note(node, MayFail(analysis, *summary, node));
  }
  DeclareInputs(analysis, program);
  AssertFacts(analysis, program);
  return program;
}

}  // namespace anfer::specialize
