#pragma once

// A model's values and applications, each once, however many contexts its graph has.

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "anfer/walk.h"
#include "ranges/bounds.h"

namespace anfer::ranges {

struct Dataflow {
  struct Vertex {
    // The dtype of a tensor, or of a tuple's items, if it is the same in all contexts.
    DType dtype = DType::kUnknown;
    std::vector<NodeView> views;  // One for each context that reaches it, or else any one.
    std::optional<Operator> op;   // Of an application.
    std::vector<size_t> operands;
    // Where it comes from across graphs: arguments, or its callees' results.
    std::vector<size_t> sources;
    bool is_returned = false;

    const NodeView& view() const { return views[0]; }
    bool is_constant() const { return view().kind() == NodeView::Kind::kConstant; }
    bool Applies(std::string_view name) const { return op && op->name == name; }
    // In all contexts. It is valid while the result lives.
    Bounds bounds() const;
  };

  // Of a result that has the range domain.
  explicit Dataflow(const Result& result);

  size_t IndexOf(const NodeView& node) const { return indices.at(node.id()); }

  std::vector<Vertex> vertices;
  std::unordered_map<uint32_t, size_t> indices;

 private:
  size_t Add(const NodeView& node);
  void AddApplication(const NodeView& node);

  std::unordered_set<uint64_t> seen_;  // Pairs of a context and a node.
};

}  // namespace anfer::ranges
