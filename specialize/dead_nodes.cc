#include <vector>

#include "specialize/effect_analysis.h"
#include "specialize/prune.h"

namespace anfer::specialize {

using ir::GraphId;
using ir::NodeId;

bool RemoveDeadNodes(TypedModule& program) {
  ir::Module& module = program.module();
  const EffectAnalysis effect_analysis(program);
  std::vector<bool> is_live(module.node_count(), false);
  std::vector<NodeId> pending;
  const auto mark = [&](NodeId node) {
    if (!is_live[node.index]) pending.push_back(node);
    is_live[node.index] = true;
  };
  std::vector<GraphId> reached;
  const auto reach = [&](GraphId id) {
    reached.push_back(id);
    mark(module[id].result);
    for (const ir::Parameter& parameter : module[id].parameters) {
      if (parameter.default_value.valid()) mark(parameter.default_value);
    }
    for (const NodeId node : module[id].body) {
      const SideEffects side_effects = effect_analysis.Of(node);
      const bool only_reads =
          module.Applies(node, ir::Builtin::kLoad) || module.Applies(node, ir::Builtin::kRef);
      if (side_effects.may_fail || (side_effects.effects != ir::Effects::kNone && !only_reads))
        mark(node);
    }
  };

  reach(module.entry());
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    for (const NodeId input : module[node].inputs) mark(input);
    const GraphId graph = module.AsGraph(node);
    if (graph.valid() && graph != module.entry()) reach(graph);
  }
  size_t removed = 0;
  for (const GraphId graph : reached) {
    removed += std::erase_if(module[graph].body, [&](NodeId node) { return !is_live[node.index]; });
  }
  return removed > 0;
}

bool RemoveDeadCode(TypedModule& program) {
  const bool had_dead_nodes = RemoveDeadNodes(program);
  if (!RemoveUnreadResults(program)) return had_dead_nodes;
  RemoveDeadNodes(program);
  return true;
}

}  // namespace anfer::specialize
