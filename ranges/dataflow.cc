#include "ranges/dataflow.h"

#include "anfer/type_view.h"

namespace anfer::ranges {
namespace {

DType DTypeOf(const TypeView& type) {
  if (type.kind() == TypeView::Kind::kTensor) return type.dtype();
  if (type.kind() != TypeView::Kind::kTuple || type.length().number().value_or(0) == 0)
    return DType::kUnknown;
  const DType dtype = type.item(0).dtype();
  for (int64_t at = 0; at < *type.length().number(); ++at) {
    if (type.item(at).kind() != TypeView::Kind::kTensor || type.item(at).dtype() != dtype)
      return DType::kUnknown;
  }
  return dtype;
}

}  // namespace

Bounds Dataflow::Vertex::bounds() const {
  Bounds all = Internal::BoundsOf(view().FactOf<RangeDomain>());
  for (size_t at = 1; at < views.size(); ++at)
    all = Join(all, Internal::BoundsOf(views[at].FactOf<RangeDomain>()));
  return all;
}

Dataflow::Dataflow(const Result& result) {
  for (const ContextView& context : ContextsOf(result)) {
    for (const NodeView& parameter : context.parameters()) Add(parameter);
    for (const NodeView& node : context.nodes()) AddApplication(node);
    const size_t returned = Add(context.result());
    vertices[returned].is_returned = true;
  }
}

size_t Dataflow::Add(const NodeView& node) {
  const auto [entry, is_new] = indices.try_emplace(node.id(), vertices.size());
  if (is_new) vertices.push_back({.dtype = DTypeOf(node.type_view()), .views = {node}});
  Vertex& vertex = vertices[entry->second];
  if (is_new || vertex.is_constant() || node.kind() == NodeView::Kind::kCaptured ||
      !node.is_reached())
    return entry->second;
  if (node == vertex.view() ||
      !seen_.insert(uint64_t{node.context().id()} << 32 | node.id()).second)
    return entry->second;
  if (!vertex.view().is_reached() || vertex.view().kind() == NodeView::Kind::kCaptured) {
    vertex.views = {node};
    vertex.dtype = DTypeOf(node.type_view());
  } else {
    vertex.views.push_back(node);
    if (DTypeOf(node.type_view()) != vertex.dtype) vertex.dtype = DType::kUnknown;
  }
  return entry->second;
}

void Dataflow::AddApplication(const NodeView& node) {
  std::vector<size_t> operands;
  for (const NodeView& operand : node.operands()) operands.push_back(Add(operand));
  const size_t index = Add(node);
  std::vector<size_t> results;
  for (const ContextView& callee : node.callees()) {
    results.push_back(Add(callee.result()));
    const std::vector<NodeView> parameters = callee.parameters();
    // A loop's operands are not its body's parameters one for one.
    const bool is_call = !node.op() && parameters.size() == operands.size();
    for (size_t at = 0; at < parameters.size(); ++at) {
      const size_t parameter = Add(parameters[at]);
      vertices[parameter].sources.push_back(is_call ? operands[at] : index);
    }
  }
  Vertex& vertex = vertices[index];
  vertex.op = node.op();
  vertex.operands = std::move(operands);
  vertex.sources.insert(vertex.sources.end(), results.begin(), results.end());
}

}  // namespace anfer::ranges
