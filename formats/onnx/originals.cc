#include "formats/onnx/originals.h"

#include <algorithm>
#include <functional>

#include "formats/onnx/keys.h"

namespace anfer::formats::onnx {
namespace {

bool PointsInto(std::string_view whole, const char* place) {
  return std::less_equal()(whole.data(), place) && std::less()(place, whole.data() + whole.size());
}

}  // namespace

Originals::Originals(const ModelMessage& model, uint32_t max_nesting) : max_nesting_(max_nesting) {
  AddGraph(GraphMessage::Parse(model.graph), 0);
  for (const std::string_view function : model.functions)
    AddNodes(FunctionMessage(function).body.nodes, 0);
  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    return a.message.bytes.data() < b.message.bytes.data();
  });
  std::vector<size_t> open;
  for (size_t at = 0; at < entries_.size(); ++at) {
    while (!open.empty() &&
           !PointsInto(entries_[open.back()].message.bytes, entries_[at].message.bytes.data()))
      open.pop_back();
    entries_[at].outer = open.empty() ? at : open.back();
    open.push_back(at);
  }
}

void Originals::AddGraph(const GraphMessage& graph, int depth) {
  CheckGraphDepth(depth, max_nesting_);
  for (const std::string_view tensor : graph.initializers)
    entries_.push_back({{tensor, Kind::kTensor}});
  for (const std::string_view tensor : graph.sparse_initializers)
    entries_.push_back({{tensor, Kind::kSparseTensor}});
  for (const ValueInfoMessage& input : graph.inputs)
    entries_.push_back({{input.bytes, Kind::kInput}});
  AddNodes(graph.nodes, depth);
}

void Originals::AddNodes(const std::vector<std::string_view>& nodes, int depth) {
  for (const std::string_view node : nodes) {
    entries_.push_back({{node, Kind::kNode}});
    ForEachBytes(node, node_key::kAttribute, [&](std::string_view attribute) {
      const std::string_view graph = FindBytes(attribute, attribute_key::kGraph);
      if (graph.empty() && FindBytes(attribute, attribute_key::kGraphs).empty()) return;
      const OperationMessage operation(node);
      const std::string_view name = operation.op_type;
      if (!operation.domain.empty() ||
          (name != "If" && name != "Loop" && name != "Scan" && name != "SequenceMap")) {
        Refuse("unsupported", FindBytes(node, node_key::kName),
               "a model cannot be rewritten when an operator such as " + std::string(name) +
                   " holds a graph");
      }
      AddGraph(GraphMessage::Parse(graph), depth + 1);
    });
  }
}

Originals::Message Originals::Around(std::string_view part) const {
  const auto after =
      std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& entry) {
        return std::less_equal()(entry.message.bytes.data(), part.data());
      });
  if (part.empty() || after == entries_.begin()) return {};
  for (size_t at = after - entries_.begin() - 1;; at = entries_[at].outer) {
    if (PointsInto(entries_[at].message.bytes, part.data())) return entries_[at].message;
    if (entries_[at].outer == at) return {};
  }
}

}  // namespace anfer::formats::onnx
