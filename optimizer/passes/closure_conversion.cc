// A graph's captures become its first parameters, which each mention binds with a partial.

#include <algorithm>
#include <utility>

#include "ir/scopes.h"
#include "optimizer/passes/passes.h"

namespace anfer::optimizer {
namespace {

using ir::GraphId;
using ir::NodeId;
using specialize::TypedModule;

void Convert(TypedModule& program, const ir::Scopes& scopes, GraphId id) {
  ir::Module& module = program.module();
  ir::Graph& graph = module[id];
  std::vector<ir::Parameter> lifted;
  for (const NodeId captured : scopes.Captures(id)) {
    // A keyword must go on finding the parameter that it meant.
    const std::string_view name = module[captured].name;
    const bool is_taken =
        std::any_of(graph.parameters.begin(), graph.parameters.end(),
                    [&](const ir::Parameter& own) { return module[own.node].name == name; });
    lifted.push_back({program.NewParameter(id, is_taken ? "" : name,
                                           program.Portable(program.ValueOf(captured)))});
  }
  const auto local = [&](NodeId node) {
    const GraphId owner = module[node].owner;
    return !owner.valid() || owner == id ? node : lifted[scopes.CaptureIndex(id, node)].node;
  };
  const auto converted = [&](NodeId use, ir::LocationId location) {
    const GraphId closure = module.AsGraph(use);
    if (!closure.valid() || scopes.Captures(closure).empty()) return local(use);
    std::vector<NodeId> operands = {use};
    for (const NodeId captured : scopes.Captures(closure)) operands.push_back(local(captured));
    const NodeId partial = program.Function(ir::Builtin::kPartial);
    graph.body.push_back(
        program.NewApply(id, partial, operands, {program.AnyFunction(), false}, location));
    return graph.body.back();
  };
  for (const NodeId node : std::exchange(graph.body, {})) {
    const ir::Node copy = module[node];
    for (NodeId& input : copy.inputs) input = converted(input, copy.location);
    graph.body.push_back(node);
  }
  graph.result = converted(graph.result, graph.location);
  graph.parameters.insert(graph.parameters.begin(), lifted.begin(), lifted.end());
}

}  // namespace

bool ConvertClosures(TypedModule& program) {
  ir::Module& module = program.module();
  GraphId nested{0};
  while (nested.index < module.graph_count() && !module[nested].parent.valid()) ++nested.index;
  if (nested.index == module.graph_count()) return false;
  // Captures become parameters in the order of their ids.
  program.EnsureCompact();
  const ir::Scopes scopes(module);
  bool had_nesting = false;
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    had_nesting |= std::exchange(module[graph].parent, {}).valid();
    Convert(program, scopes, graph);
  }
  return had_nesting;
}

}  // namespace anfer::optimizer
