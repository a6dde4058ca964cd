#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "specialize/typed_module.h"

namespace anfer::optimizer {

using specialize::NodeFacts;
using specialize::TypedModule;

// Visits every application that the entry reaches, operands before their users and enclosing graphs
// before nested ones, and lets the visitor replace it. New nodes are visited in turn, so rules
// apply until none does. The program must be swept afterwards.
class Rewriter {
 public:
  // Gives what is to stand for the node, or the invalid id to keep it. It may change the inputs of
  // a node that it keeps.
  using Visitor = absl::FunctionRef<ir::NodeId(ir::NodeId)>;

  explicit Rewriter(TypedModule& program) : program_(program) {}

  // Whether anything changed.
  bool Run(Visitor visit);

  TypedModule& program() const { return program_; }
  ir::Module& module() const { return program_.module(); }
  ir::GraphId graph() const { return graph_; }
  // The node being visited.
  ir::NodeId root() const { return root_; }
  // The nodes of the graph that stay and run before it.
  std::span<const ir::NodeId> earlier() const { return body_; }
  // The node that runs just before it, if any.
  ir::NodeId previous() const { return body_.empty() ? ir::NodeId{} : body_.back(); }

  // A new application before the root, at its location. One that is returned as the replacement
  // takes the root's name and value.
  ir::NodeId Emit(ir::NodeId callee, std::span<const ir::NodeId> arguments, NodeFacts facts = {});
  ir::NodeId Emit(ir::Builtin builtin, std::span<const ir::NodeId> arguments, NodeFacts facts = {});
  // Likewise for a node that the visitor made itself.
  void Place(ir::NodeId apply) { emitted_.push_back(apply); }

  // Takes back the nodes that were emitted for the root, and returns them.
  std::vector<ir::NodeId> Discard() { return std::exchange(emitted_, {}); }
  // For a visitor that changed a node in place.
  void NoteChange() { has_changed_ = true; }

  // What stands for a node now.
  ir::NodeId Resolve(ir::NodeId node) const {
    for (ir::NodeId next = forward_.Get(node); next.valid(); next = forward_.Get(node)) node = next;
    return node;
  }
  void Forward(ir::NodeId node, ir::NodeId replacement) {
    forward_[node] = replacement;
    has_forwarded_ = true;
  }
  // Runs `task` once the current graph is whole again, and so can be copied.
  void Later(std::function<void()> task) { tasks_.push_back(std::move(task)); }

 private:
  void RewriteGraph(Visitor visit, bool may_have_order);
  void ResolveInputs();
  void Inherit(ir::NodeId replacement);

  TypedModule& program_;
  ir::GraphId graph_;
  ir::NodeId root_;
  std::vector<ir::NodeId> body_;     // What is done of the graph.
  std::vector<ir::NodeId> pending_;  // New nodes to visit before the rest, from the back.
  std::vector<ir::NodeId> emitted_;
  ir::SideTable<ir::NodeId, ir::NodeId> forward_;
  std::vector<std::function<void()>> tasks_;
  bool has_changed_ = false;
  bool has_forwarded_ = false;
};

}  // namespace anfer::optimizer
