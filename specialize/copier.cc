#include "specialize/copier.h"

#include <absl/container/inlined_vector.h>

#include <memory>
#include <string>

namespace anfer::specialize {

using ir::GraphId;
using ir::NodeId;

void Copier::Expect(GraphId original) {
  // Removed nodes keep their slots until the program is compacted.
  constexpr size_t kMostSlotsPerNode = 4;
  const ir::Graph& graph = from_.module()[original];
  if (graph.slot_count > kMostSlotsPerNode * (graph.parameters.size() + graph.body.size())) return;
  expected_ = original;
  expected_nodes_.resize(graph.slot_count);
}

void Copier::Bind(NodeId original, NodeId copy) {
  const ir::Node& node = from_.module()[original];
  if (expected_.valid() && node.owner == expected_) {
    expected_nodes_[node.slot] = copy;
  } else {
    nodes_.Set(original, copy);
  }
}

void Copier::BindScope(GraphId original, GraphId copy) {
  if (original == expected_) {
    expected_scope_ = copy;
  } else {
    scopes_.Set(original, copy);
  }
}

GraphId Copier::ScopeFor(GraphId original) const {
  return original == expected_ ? expected_scope_ : scopes_.Get(original);
}

NodeId Copier::Map(NodeId use) {
  if (resolve_) use = resolve_(use);
  const ir::Module& module = from_.module();
  const bool is_expected = expected_.valid() && module[use].owner == expected_;
  const NodeId known = is_expected ? expected_nodes_[module[use].slot] : nodes_.Get(use);
  if (known.valid()) return known;
  // In another module it names no node, which the verifier reports.
  if (module.AsConstant(use) == nullptr) return &from_ == &to_ ? use : NodeId{};
  const GraphId graph = module.AsGraph(use);
  if (&from_ == &to_ && (!graph.valid() || MapGraph(graph) == graph)) return use;
  const NodeId copy = MapConstant(use);
  Bind(use, copy);
  return copy;
}

NodeId Copier::MapConstant(NodeId original) {
  ir::Constant constant = *from_.module().AsConstant(original);
  if (constant.kind == ir::Constant::Kind::kGraph) {
    constant.bits = MapGraph(constant.graph()).index;
  } else if (imports_ && constant.kind == ir::Constant::Kind::kPrimitive) {
    constant.bits = to_.module().AddPrimitive(from_.module()[constant.primitive()]).index;
  } else if (imports_ && constant.kind == ir::Constant::Kind::kTensor) {
    const auto storage = std::make_shared<std::string>();
    constant.bits = to_.module()
                        .AddTensor(from_.module().Load(from_.module()[constant.tensor()], *storage))
                        .index;
    to_.module().KeepAlive(storage);
  }
  const ir::Node node = from_.module()[original];
  const NodeId copy = to_.module().AddConstant(constant, node.name);
  if (constant.kind == ir::Constant::Kind::kTensor) {
    to_.module()[copy].location = Kept(node.location);
    to_.SetFacts(copy, from_.FactsOf(original));
  }
  return copy;
}

GraphId Copier::MapGraph(GraphId original) {
  if (&from_ == &to_ && !ScopeFor(from_.module()[original].parent).valid()) return original;
  GraphId copy = graphs_.Get(original);
  if (!copy.valid()) {
    copy = to_.module().AddGraph({});
    graphs_.Set(original, copy);
    CopyGraph(original, copy);
  }
  return copy;
}

void Copier::CopyGraph(GraphId original, GraphId copy) {
  BindScope(original, copy);
  unfilled_.emplace_back(original, copy);
}

NodeId Copier::CopyApply(NodeId apply, GraphId graph) {
  const ir::Node node = from_.module()[apply];
  absl::InlinedVector<NodeId, 8> inputs;
  for (const NodeId input : node.inputs) inputs.push_back(Map(input));
  const NodeId copy =
      to_.module().AddDetached(ir::NodeKind::kApply, graph, inputs, node.name, Kept(node.location));
  to_.SetFacts(copy, from_.FactsOf(apply));
  const ir::TypeId hint = from_.module().HintOf(apply);
  if (hint.valid() && !imports_) to_.module().SetHint(copy, hint);
  Bind(apply, copy);
  return copy;
}

void Copier::Fill(GraphId original_id, GraphId copy_id) {
  const ir::Graph& original = from_.module()[original_id];
  ir::Graph& copy = to_.module()[copy_id];
  const GraphId parent = ScopeFor(original.parent);
  copy.name = original.name;
  copy.parent = parent.valid() ? parent : original.parent;
  copy.location = Kept(original.location);
  copy.result_names = original.result_names;
  copy.fused = original.fused;
  copy.recomputes = original.recomputes;
  copy.parameters.reserve(original.parameters.size());
  for (const ir::Parameter& parameter : original.parameters) {
    const ir::Node node = from_.module()[parameter.node];
    const NodeId twin = to_.NewParameter(copy_id, node.name, from_.ValueOf(parameter.node));
    to_.module()[twin].location = Kept(node.location);
    Bind(parameter.node, twin);
    const NodeId fallback = parameter.default_value;
    copy.parameters.push_back({twin, imports_ ? ir::TypeId{} : parameter.type,
                               fallback.valid() ? Map(fallback) : fallback});
  }
  copy.body.reserve(original.body.size());
  for (const NodeId node : original.body) copy.body.push_back(CopyApply(node, copy_id));
  copy.result = Map(original.result);
}

void Copier::Finish() {
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (size_t next = 0; next < unfilled_.size(); ++next)
    Fill(unfilled_[next].first, unfilled_[next].second);
  unfilled_.clear();
}

}  // namespace anfer::specialize
