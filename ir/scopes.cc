#include "ir/scopes.h"

#include <algorithm>
#include <utility>

#include "ir/hash_tables.h"

namespace anfer::ir {
namespace {

bool Earlier(NodeId a, NodeId b) { return a.index < b.index; }

}  // namespace

Scopes::Scopes(const Module& module)
    : captures_(module.graph_count()), mentions_(module.graph_count()) {
  std::vector<std::vector<GraphId>> users(module.graph_count());
  HashSet<std::pair<GraphId, NodeId>> known;
  std::vector<std::pair<GraphId, NodeId>> pending;
  const auto need = [&](GraphId graph, NodeId node) {
    if (module[node].owner == graph || !known.emplace(graph, node).second) return;
    captures_[graph.index].push_back(node);
    pending.emplace_back(graph, node);
  };

  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    ForEachUse(module, graph, [&](NodeId use) {
      const Constant* constant = module.AsConstant(use);
      if (constant == nullptr) {
        need(graph, use);
      } else if (constant->kind == Constant::Kind::kGraph) {
        mentions_[graph.index].push_back(constant->graph());
        std::vector<GraphId>& known_users = users[constant->graph().index];
        if (known_users.empty() || known_users.back() != graph) known_users.push_back(graph);
      }
    });
  }
  while (!pending.empty()) {
    const auto [graph, node] = pending.back();
    pending.pop_back();
    for (const GraphId user : users[graph.index]) need(user, node);
  }
  for (std::vector<NodeId>& nodes : captures_) std::sort(nodes.begin(), nodes.end(), Earlier);
}

size_t Scopes::CaptureIndex(GraphId graph, NodeId node) const {
  const std::span<const NodeId> nodes = Captures(graph);
  return std::lower_bound(nodes.begin(), nodes.end(), node, Earlier) - nodes.begin();
}

std::vector<GraphId> ReachableGraphs(const Module& module, GraphId start) {
  std::vector<GraphId> reached = {start};
  HashSet<GraphId> seen = {start};
  for (size_t next = 0; next < reached.size(); ++next) {
    ForEachUse(module, reached[next], [&](NodeId use) {
      const GraphId graph = module.AsGraph(use);
      if (graph.valid() && seen.insert(graph).second) reached.push_back(graph);
    });
  }
  return reached;
}

}  // namespace anfer::ir
