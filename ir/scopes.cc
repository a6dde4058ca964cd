#include "ir/scopes.h"

#include <algorithm>
#include <utility>

#include "ir/hash_tables.h"

namespace anfer::ir {
namespace {

bool Earlier(NodeId a, NodeId b) { return a.index < b.index; }

}  // namespace

Scopes::Scopes(const Module& module) {
  Groups<GraphId, GraphId>::Entries mentions;
  Groups<GraphId, NodeId>::Entries captures;
  HashSet<std::pair<GraphId, NodeId>> known;
  const auto need = [&](GraphId graph, NodeId node) {
    if (module[node].owner != graph && known.emplace(graph, node).second) {
      captures.emplace_back(graph, node);
    }
  };

  const bool is_flat = module.graph_count() == 1 && !module.HasConstantOf(GraphId{0});
  for (GraphId graph{0}; !is_flat && graph.index < module.graph_count(); ++graph.index) {
    ForEachUse(module, graph, [&](NodeId use) {
      if (module[use].owner == graph) return;
      const Constant* constant = module.AsConstant(use);
      if (constant == nullptr) {
        need(graph, use);
      } else if (constant->kind == Constant::Kind::kGraph) {
        mentions.emplace_back(graph, constant->graph());
      }
    });
  }
  mentions_ = {module.graph_count(), mentions};

  if (!captures.empty()) {
    for (auto& [user, used] : mentions) std::swap(user, used);
    const Groups<GraphId, GraphId> users(module.graph_count(), mentions);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows.
    for (size_t next = 0; next < captures.size(); ++next) {
      const auto [graph, node] = captures[next];
      GraphId previous;
      for (const GraphId user : users[graph]) {
        if (user != previous) need(user, node);
        previous = user;
      }
    }
    std::sort(captures.begin(), captures.end(),
              [](const auto& a, const auto& b) { return Earlier(a.second, b.second); });
  }
  captures_ = {module.graph_count(), captures};
}

size_t Scopes::CaptureIndex(GraphId graph, NodeId node) const {
  const std::span<const NodeId> nodes = Captures(graph);
  return std::lower_bound(nodes.begin(), nodes.end(), node, Earlier) - nodes.begin();
}

std::vector<GraphId> ReachableGraphs(const Module& module, GraphId start) {
  std::vector<GraphId> reached = {start};
  std::vector<bool> is_reached(module.graph_count());
  is_reached[start.index] = true;
  for (size_t next = 0; next < reached.size(); ++next) {
    ForEachUse(module, reached[next], [&](NodeId use) {
      const GraphId graph = module.AsGraph(use);
      if (!graph.valid() || is_reached[graph.index]) return;
      is_reached[graph.index] = true;
      reached.push_back(graph);
    });
  }
  return reached;
}

}  // namespace anfer::ir
