#include "analysis/engine/parallelism.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/engine/analysis.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

using Spans = ir::HashMap<const Summary*, uint64_t>;

// One thread at a time evaluates a context's own nodes, and goes on past a call that is not ready.
uint64_t SpanOf(const Program& program, const Summary& summary, const Spans& spans) {
  const ir::Module& module = program.module();
  const ir::Graph& graph = module[summary.graph];
  std::vector<uint64_t> ready(graph.slot_count);
  const auto ready_at = [&](ir::NodeId id) {
    return module[id].owner == summary.graph ? ready[module[id].slot] : 0;
  };
  uint64_t span = 0;
  uint64_t visited = 0;
  for (const ir::NodeId id : graph.body) {
    uint64_t start = visited++;
    for (const ir::NodeId input : module[id].inputs) {
      start = std::max(start, ready_at(input));
      if (const ir::GraphId closure = module.AsGraph(input); closure.valid()) {
        for (const ir::NodeId captured : program.scopes().Captures(closure)) {
          start = std::max(start, ready_at(captured));
        }
      }
    }
    uint64_t longest_call = 0;
    for (const CallEdge& call : CallsAt(module, summary, id)) {
      if (call.callee != nullptr) longest_call = std::max(longest_call, spans.at(call.callee));
    }
    span = std::max(span, ready[module[id].slot] = start + longest_call + 1);
  }
  return span;
}

}  // namespace

Parallelism MeasureParallelism(const Analysis& analysis) {
  Parallelism result;
  // A summary that is still on the stack counts as 0, which cuts the cycles.
  Spans spans = {{&analysis.entry(), 0}};
  std::vector<std::pair<const Summary*, size_t>> stack = {{&analysis.entry(), 0}};
  while (!stack.empty()) {
    const Summary& summary = *stack.back().first;
    if (const size_t next = stack.back().second++; next < summary.calls.size()) {
      const Summary* callee = summary.calls[next].callee;
      if (callee != nullptr && spans.try_emplace(callee, 0).second) stack.emplace_back(callee, 0);
      continue;
    }
    result.work += analysis.program().module()[summary.graph].body.size();
    spans[&summary] = SpanOf(analysis.program(), summary, spans);
    stack.pop_back();
  }
  // Callers that share a context each wait for all of it, but it is evaluated once.
  result.span = std::min(spans.at(&analysis.entry()), result.work);
  return result;
}

}  // namespace anfer::analysis
