#include "ir/call_graph.h"

#include <algorithm>

namespace anfer::ir {

// Tarjan's algorithm, on a stack of its own.
CallGraph::CallGraph(const Module& module, const Scopes& scopes) {
  constexpr uint32_t kUnset = UINT32_MAX;
  struct Visit {
    GraphId graph;
    uint32_t next_mention;
    uint32_t lowest;
  };
  component_.assign(module.graph_count(), kUnset);
  std::vector<uint32_t> number(module.graph_count(), kUnset);
  std::vector<GraphId> open;
  std::vector<Visit> path;
  uint32_t visited = 0;
  const auto enter = [&](GraphId graph) {
    number[graph.index] = visited;
    open.push_back(graph);
    path.push_back({graph, 0, visited++});
  };
  const auto close_component = [&](GraphId head) {
    const std::span<const GraphId> mentions = scopes.Mentions(head);
    const bool is_cycle =
        open.back() != head || std::find(mentions.begin(), mentions.end(), head) != mentions.end();
    do {
      order_.push_back(open.back());
      open.pop_back();
      component_[order_.back().index] = component_count();
    } while (order_.back() != head);
    recursive_.push_back(is_cycle);
  };

  for (GraphId start{0}; start.index < module.graph_count(); ++start.index) {
    if (number[start.index] == kUnset) enter(start);
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::span<const GraphId> mentions = scopes.Mentions(visit.graph);
      if (visit.next_mention < mentions.size()) {
        const GraphId next = mentions[visit.next_mention++];
        if (number[next.index] == kUnset) {
          enter(next);
        } else if (component_[next.index] == kUnset) {
          visit.lowest = std::min(visit.lowest, number[next.index]);
        }
        continue;
      }
      const Visit done = visit;
      path.pop_back();
      if (done.lowest == number[done.graph.index]) close_component(done.graph);
      if (!path.empty()) path.back().lowest = std::min(path.back().lowest, done.lowest);
    }
  }
}

}  // namespace anfer::ir
