#include "analysis/engine/reuse.h"

#include <algorithm>
#include <vector>

namespace anfer::analysis {
namespace {

// For each component of the call graph, whether it reaches a graph that is analysed differently.
std::vector<bool> FindStale(const Predecessor& earlier, const Program& program) {
  const Program& before = earlier.analysis.program();
  const ir::CallGraph& calls = program.call_graph();
  std::vector<bool> stale(calls.component_count());
  for (const ir::GraphId graph : earlier.changed) stale[calls.ComponentOf(graph)] = true;
  for (const ir::GraphId graph : calls.BottomUp()) {
    const std::span<const ir::GraphId> callees = program.scopes().Mentions(graph);
    if (graph.index >= before.module().graph_count() ||
        before.HasManyPaths(graph) != program.HasManyPaths(graph) ||
        std::any_of(callees.begin(), callees.end(),
                    [&](ir::GraphId callee) { return stale[calls.ComponentOf(callee)]; })) {
      stale[calls.ComponentOf(graph)] = true;
    }
  }
  return stale;
}

bool IsStale(const Program& program, const std::vector<bool>& stale, ValueId id) {
  const AbstractValue& value = program.domain()[id];
  if (!value.has_functions) return false;
  if (value.kind == ValueKind::kClosure &&
      stale[program.call_graph().ComponentOf(ir::GraphId{value.tag})]) {
    return true;
  }
  return std::any_of(value.children.begin(), value.children.end(),
                     [&](ValueId child) { return IsStale(program, stale, child); });
}

}  // namespace

void ReuseSummaries(const Predecessor& earlier, const Program& program, ContextCache& cache) {
  const Program& before = earlier.analysis.program();
  // Hints speak of the inputs' sizes, so every summary may depend on the entry's types.
  if (before.generation() != program.generation() || before.facts() != program.facts() ||
      earlier.analysis.entry().key != program.EntryKey()) {
    return;
  }
  const std::vector<bool> stale = FindStale(earlier, program);
  // A callee reaches no more than its caller, so what is kept refers only to what is kept.
  earlier.analysis.ForEachRoot([&](Context& root) {
    if (!IsStale(program, stale, root.key)) cache.Share(root);
  });
}

}  // namespace anfer::analysis
