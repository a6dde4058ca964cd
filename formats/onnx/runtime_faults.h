#pragma once

#include <vector>

#include "ir/module.h"

namespace anfer::formats::onnx {

// The values whose true shape must not be written into a model. Given it, ONNX Runtime 1.32 runs a
// Normalizer in place, where its L2 norm loses the signs.
inline std::vector<ir::NodeId> ValuesToLeaveUnstated(const ir::Module& module) {
  const auto is_affected = [](const ir::Primitive& primitive) {
    const auto* norm = std::get_if<std::string>(primitive.Find("norm"));
    return primitive.id == op::kMlNormalizer && norm != nullptr && *norm == "L2";
  };
  bool has_any = false;
  for (ir::PrimitiveId id{0}; id.index < module.primitive_count(); ++id.index)
    has_any |= is_affected(module[id]);
  std::vector<ir::NodeId> nodes;
  for (ir::NodeId node{0}; has_any && node.index < module.node_count(); ++node.index) {
    const ir::Primitive* primitive = module.AppliedPrimitive(node);
    if (primitive != nullptr && is_affected(*primitive)) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace anfer::formats::onnx
