#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/scopes.h"

namespace anfer::ir {

// The strongly connected components of the "mentions" relation between graphs.
class CallGraph {
 public:
  CallGraph(const Module& module, const Scopes& scopes);

  // A graph mentions only graphs of its own component or of one with a lower number.
  uint32_t ComponentOf(GraphId graph) const { return component_[graph.index]; }
  uint32_t component_count() const { return recursive_.size(); }
  // Whether the graph mentions itself, directly or not.
  bool IsRecursive(GraphId graph) const { return recursive_[ComponentOf(graph)]; }
  // All graphs, by rising component: callees before their callers.
  std::span<const GraphId> BottomUp() const { return order_; }

 private:
  std::vector<uint32_t> component_;
  std::vector<bool> recursive_;
  std::vector<GraphId> order_;
};

}  // namespace anfer::ir
