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
  uint32_t count() const { return families_.size(); }
  uint32_t Of(ir::GraphId graph) const { return families_[1 + graph.index]; }
  // The family of a node that holds a function. Other nodes share one that has no function.
  uint32_t Of(ir::NodeId function) const { return families_[sets_.Get(function)]; }
  // The constants of the primitives that are used as values.
  const std::vector<ir::NodeId>& passed_primitives() const { return passed_primitives_; }

 private:
  std::vector<ir::NodeId> passed_primitives_;
  ir::SideTable<ir::NodeId, uint32_t> sets_;
  std::vector<uint32_t> families_;  // Of the empty set, the graphs' sets and the nodes' sets.
};

// The function that an application calls: its callee, or the body of one of ONNX's loops. Invalid
// for any other primitive.
inline ir::NodeId CalledBy(const ir::Module& module, ir::NodeId apply) {
  const ir::Node& node = module[apply];
  const ir::Primitive* primitive = module.AsPrimitive(node.callee());
  if (primitive == nullptr) return node.callee();
  const bool is_loop =
      primitive->builtin != ir::Builtin::kOperator && ir::IsHigherOrder(primitive->builtin);
  return is_loop && node.inputs.size() > 1 ? node.inputs[1] : ir::NodeId{};
}

}  // namespace anfer::specialize
