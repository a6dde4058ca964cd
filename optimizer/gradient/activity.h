#pragma once

#include <span>
#include <vector>

#include "ir/hash_tables.h"
#include "optimizer/gradient/sweep.h"
#include "specialize/families.h"

namespace anfer::optimizer::gradient {

// Finds the values that depend on a variable, and the graphs that they are passed to.
class Activity {
 public:
  // The program has no nested graphs. Calls that are added to it later cannot be asked about.
  explicit Activity(const TypedModule& program);

  // The graphs that a call's callee names, itself or by a `switch`. None if it is any other value.
  std::vector<ir::GraphId> NamedBy(NodeId callee) const;
  // The graphs that the call may run.
  std::vector<ir::GraphId> TargetsOf(NodeId call) const;

  // Adds to `active` those of the nodes that depend on it.
  void Propagate(std::span<const NodeId> nodes, NodeSet& active) const;
  // Follows the active operands of the calls among these nodes, through all that they lead to.
  void Follow(std::span<const NodeId> nodes, const NodeSet& active);
  // The active nodes of a graph, for all calls that were followed.
  NodeSet ActiveIn(ir::GraphId graph) const;

 private:
  void NoteCalls(std::span<const NodeId> nodes, const NodeSet& active,
                 std::vector<ir::GraphId>& changed);

  const TypedModule& program_;
  const ir::Module& module_;
  specialize::Families families_;
  // By family, the graphs that are used as values.
  ir::HashMap<uint32_t, std::vector<ir::GraphId>> passed_;
  NodeSet parameters_;
};

}  // namespace anfer::optimizer::gradient
