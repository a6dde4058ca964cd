#pragma once

#include <span>
#include <vector>

#include "ir/groups.h"
#include "ir/module.h"

namespace anfer::ir {

// Calls `visit(operand)` for every use in a graph: its applications' inputs, its parameters'
// defaults and its result.
template <typename Visit>
void ForEachUse(const Module& module, GraphId id, const Visit& visit) {
  const Graph& graph = module[id];
  for (const Parameter& parameter : graph.parameters) {
    if (parameter.default_value.valid()) visit(parameter.default_value);
  }
  for (const NodeId node : graph.body) {
    for (const NodeId input : module[node].inputs) visit(input);
  }
  visit(graph.result);
}

// Which graphs each graph mentions and which values it captures, as the module is now.
class Scopes {
 public:
  explicit Scopes(const Module& module);

  // The nodes of other graphs that `graph` needs, itself or through the graphs it mentions, by id.
  std::span<const NodeId> Captures(GraphId graph) const { return captures_[graph]; }
  // The position of `node` among Captures(graph), where it must be.
  size_t CaptureIndex(GraphId graph, NodeId node) const;
  // One entry for each use of a graph constant.
  std::span<const GraphId> Mentions(GraphId graph) const { return mentions_[graph]; }

 private:
  Groups<GraphId, NodeId> captures_;
  Groups<GraphId, GraphId> mentions_;
};

// The graphs that `start` mentions, transitively, after `start` itself.
std::vector<GraphId> ReachableGraphs(const Module& module, GraphId start);

}  // namespace anfer::ir
