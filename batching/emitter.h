#pragma once

// Writes a transformed program: new operators at one operator set, and copies of the source's
// nodes.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "anfer/module_builder.h"
#include "anfer/walk.h"
#include "batching/position.h"

namespace anfer::batching {

using Node = ModuleBuilder::Node;
using Graph = ModuleBuilder::Graph;
using Ints = std::vector<int64_t>;

// One size: a number, or else a vector of one element.
struct EmittedSize {
  std::optional<int64_t> number;
  Node node = {};
};

// Ends a pass that has written a graph for the wrong parameters. The next starts from the
// beginning.
struct StalePass : std::exception {};

class Emitter {
 public:
  using Attributes = decltype(Operator::attributes);
  // Gives the new node of a value that is no constant.
  using Lookup = std::function<Node(const NodeView&)>;

  Emitter(const ContextView& source, int opset) : builder_(source), opset_(opset) {}

  ModuleBuilder& builder() { return builder_; }
  int opset() const { return opset_; }
  Graph graph() const { return graph_; }
  // New nodes go to this graph. Returns the former one.
  Graph Enter(Graph graph) { return std::exchange(graph_, graph); }
  // New nodes stand in this node's place.
  void At(const NodeView& node);

  Node Apply(const Operator& op, const std::vector<Node>& operands);
  // One of ONNX's own. Throws if the operator set is too old for it.
  Node Onnx(const std::string& name, const std::vector<Node>& operands, Attributes attributes = {},
            int outputs = 1);
  Node Tuple(const std::vector<Node>& items) { return Apply({"tuple"}, items); }
  Node Item(Node tuple, size_t at);
  Node Vector(const Ints& numbers);
  Node Vector(const std::vector<EmittedSize>& sizes);
  Node Number(int64_t number);  // Of rank 0.
  Node Dim(Node x, size_t axis);
  Node Cast(Node x, DType to);
  Node Concat(const std::vector<Node>& parts, int64_t axis = 0);
  Node Transpose(Node x, Ints order);
  // Squeeze or Unsqueeze. Without axes it gives x.
  Node WithAxes(const std::string& name, Node x, const Ints& axes);
  // The copy of an integer vector, with one element replaced. Its length must be a number.
  Node WithElement(const NodeView& vector, Node copy, size_t at, const EmittedSize& element);
  // Lets a node's shape operand, among the copies of its operands, fit a result that has another
  // size on one axis. False if that cannot be done.
  bool Restate(const NodeView& node, size_t axis, const EmittedSize& size,
               std::vector<Node>& operands);

  // The copy of an operand. A nested graph is copied at once, and any other once it is pending.
  Node Operand(const NodeView& value, const Lookup& lookup);
  Node Copy(const NodeView& application, const Lookup& lookup);
  // With other operands. The copy has the node's name.
  Node Reapply(const NodeView& application, const std::vector<Node>& operands);
  // Fills an empty graph with a copy of the context's.
  void Fill(const ContextView& context, Graph graph, const Lookup& captured = {});
  // The copy of a top-level graph, which is pending until it is taken.
  Graph CopyOf(const ContextView& context);
  // A top-level graph that was referred to, and is still empty.
  std::optional<std::pair<ContextView, Graph>> TakePending();
  void FillPending();

 private:
  ModuleBuilder builder_;
  int opset_;
  Graph graph_ = Graph::kNone;
  std::optional<NodeView> place_;
  std::map<Ints, Node> vectors_;
  std::map<uint32_t, Graph> functions_;  // By their first contexts.
  std::vector<std::pair<ContextView, Graph>> pending_;
};

}  // namespace anfer::batching
