#include "optimizer/fences.h"

#include <algorithm>

#include "analysis/rules/takes_value.h"
#include "ir/registry.h"

namespace anfer::optimizer {
namespace {

using ir::GraphId;
using ir::NodeId;

bool IsUnderstood(const ir::Primitive& primitive) {
  if (primitive.builtin != ir::Builtin::kOperator) return primitive.is_listed;
  return primitive.domain != ir::kIntrinsics && ir::PurityOf(primitive) != ir::Purity::kImpure;
}

}  // namespace

bool MeansTheSameAt(const ir::Primitive& primitive, int version) {
  if (primitive.version == version || primitive.version == 0) return true;
  // Scan lost its batch axis in version 9.
  if (primitive.builtin != ir::Builtin::kOperator) {
    return std::min(primitive.version, version) >= 9 &&
           std::max(primitive.version, version) <= ir::kNewestComparedOpset;
  }
  const auto signature_at = [&](int at) {
    return ir::Resolved({primitive.domain, primitive.name, at}).signature;
  };
  return signature_at(version) != nullptr &&
         signature_at(version) == signature_at(primitive.version);
}

Fences::Fences(const ir::Module& module, const Opsets& opsets, const HeldNodes& held)
    : module_(module), held_(held), opset_(opsets.at("")) {
  std::vector<bool> is_foreign;
  for (ir::PrimitiveId id{0}; id.index < module.primitive_count(); ++id.index) {
    is_unlisted_.push_back(!IsUnderstood(module[id]));
    is_foreign.push_back(!MeansTheSameAt(module[id], opsets.at(module[id].domain)));
  }
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    const auto applies_foreign = [&](NodeId node) {
      return module.AppliedPrimitive(node) != nullptr &&
             is_foreign[module.AsConstant(module[node].callee())->primitive().index];
    };
    if (std::any_of(module[graph].body.begin(), module[graph].body.end(), applies_foreign))
      foreign_.insert(OutermostOf(graph));
  }
}

bool Fences::Holds(NodeId id) const {
  const ir::Node& node = module_[id];
  if (node.kind != ir::NodeKind::kApply) return false;
  if (IsNamedOutside(id)) return true;
  if (module_.AppliedPrimitive(id) == nullptr) return false;
  const uint32_t primitive = module_.AsConstant(node.callee())->primitive().index;
  return primitive < is_unlisted_.size() && is_unlisted_[primitive];
}

bool Fences::IsNamedOutside(NodeId node) const {
  const ir::LocationId location = module_[node].location;
  return !held_.empty() && location.valid() && held_.contains(module_[location].node.data());
}

GraphId Fences::OutermostOf(GraphId graph) const {
  while (module_[graph].parent.valid()) graph = module_[graph].parent;
  return graph;
}

bool Fences::IsForeign(GraphId graph) const {
  return !foreign_.empty() && foreign_.contains(OutermostOf(graph));
}

bool Fences::IsOpen(GraphId graph) const {
  // A function has no initializers, and until this version a Constant node holds only floats.
  constexpr int kFirstWithIntegerConstants = 9;
  return opset_ <= ir::kNewestComparedOpset && !IsForeign(graph) &&
         (opset_ >= kFirstWithIntegerConstants || OutermostOf(graph) == module_.entry());
}

std::vector<NodeId> UncopyableResults(const specialize::TypedModule& program, GraphId graph,
                                      int opset) {
  const ir::Module& module = program.module();
  const NodeId& whole = module[graph].result;
  std::vector<NodeId> results;
  for (const NodeId result : module.Applies(whole, ir::Builtin::kTuple) ? module[whole].arguments()
                                                                        : std::span(&whole, 1)) {
    if (analysis::TakesValue(op::kIdentity, opset, program.domain().values,
                             program.ValueOf(result)) != analysis::Truth::kYes) {
      results.push_back(result);
    }
  }
  return results;
}

bool InlinesWithoutCopies(const specialize::TypedModule& program, GraphId graph, int opset) {
  ir::HashSet<NodeId> seen;
  const std::vector<NodeId> results = UncopyableResults(program, graph, opset);
  return std::all_of(results.begin(), results.end(), [&](NodeId result) {
    const ir::Node& node = program.module()[result];
    const bool is_own = node.kind == ir::NodeKind::kApply && node.owner == graph;
    return node.kind == ir::NodeKind::kConstant || (is_own && seen.insert(result).second);
  });
}

}  // namespace anfer::optimizer
