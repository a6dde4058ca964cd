#pragma once

#include <cstdint>
#include <vector>

#include "specialize/typed_module.h"

namespace anfer::specialize {

// Sorts functions into families such that all that one node may call are of one family. Whatever
// changes a signature must change it for the whole family.
//
// It unifies, as Steensgaard's points-to analysis does, so it takes almost linear time.
class Families {
 public:
  explicit Families(const TypedModule& program);

  // Families are numbered below this.
  uint32_t count() const { return count_; }
  uint32_t Of(ir::GraphId graph) const { return families_[node_count_ + graph.index]; }
  // The family of a node that holds a function.
  uint32_t Of(ir::NodeId function) const { return families_[function.index]; }

 private:
  uint32_t node_count_;
  uint32_t count_ = 0;
  std::vector<uint32_t> families_;  // Of nodes, then of graphs.
};

// The function that an application calls: its callee, or the body of one of ONNX's loops. Invalid
// for any other primitive.
ir::NodeId CalledBy(const ir::Module& module, ir::NodeId apply);

}  // namespace anfer::specialize
