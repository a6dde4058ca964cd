#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/domain/renaming.h"
#include "ir/module.h"

namespace anfer::analysis {
struct Generation;
}

namespace anfer::specialize {

using analysis::ValueId;

// What recomputation needs to know of an application.
struct Marks {
  bool is_in_scope : 1 = false;
  bool is_kept : 1 = false;    // A real output of a scope.
  bool is_sliced : 1 = false;  // Kept, and to be stored sharded across devices.
  bool is_backward : 1 = false;
  bool is_duplicate : 1 = false;

  Marks operator|(Marks other) const {
    return {is_in_scope || other.is_in_scope, is_kept || other.is_kept,
            is_sliced || other.is_sliced, is_backward || other.is_backward,
            is_duplicate || other.is_duplicate};
  }
};

// What is known of a parameter or an application.
struct NodeFacts {
  // Its local sizes are those of one run of the node's graph. Which function a value holds is not
  // recorded, since passes change that.
  ValueId value = analysis::kUnknown;
  // Whether the node itself can fail. What the functions that it calls can do is not included.
  bool may_fail = true;
  Marks marks;
};

// A program with an abstract value on every node: what the specializer makes, passes rewrite and
// the VM compiles. It needs neither the module nor the analysis that it came from.
class TypedModule {
 public:
  TypedModule(ir::Module module, std::shared_ptr<analysis::Generation> generation,
              const analysis::Algebra& algebra);

  // One without graphs that shares this one's tensors, primitives and abstract values.
  TypedModule CloneWithoutGraphs() const;
  // A copy to edit, with the same ids.
  TypedModule Clone() const;
  // Keeps only the graphs and nodes that the entry reaches, with dense ids.
  void Compact();

  ir::Module& module() { return module_; }
  const ir::Module& module() const { return module_; }
  const std::shared_ptr<analysis::Generation>& generation() const { return generation_; }
  analysis::Domain domain() const;

  NodeFacts FactsOf(ir::NodeId node) const;
  void SetFacts(ir::NodeId node, NodeFacts facts) { facts_[node] = facts; }
  ValueId ValueOf(ir::NodeId node) const { return FactsOf(node).value; }
  const analysis::AbstractValue& TypeOf(ir::NodeId node) const { return domain()[ValueOf(node)]; }
  // The kind of token that the node is, if it is one.
  ir::Effects TokenKindOf(ir::NodeId node) const;
  std::string Describe(ir::NodeId node) const;

  // Whether the operator's row says that it is pure, or the user does.
  bool IsPure(ir::PrimitiveId id) const;
  void DeclarePure(ir::PrimitiveId id) { is_declared_pure_[id] = 1; }

  // Some function.
  ValueId AnyFunction() const;
  // An analysed value as a node's: without its functions' identities and its keywords.
  ValueId Erased(ValueId value) const;
  // A node's value for a node of another graph, in which its local sizes mean nothing.
  ValueId Portable(ValueId value) const;

  // An application that the caller will place in the graph's body.
  ir::NodeId NewApply(ir::GraphId graph, ir::NodeId callee, std::span<const ir::NodeId> arguments,
                      NodeFacts facts, ir::LocationId location = {});
  ir::NodeId NewParameter(ir::GraphId graph, std::string_view name, ValueId value);

  // What passes have to say about the program.
  const std::vector<ir::Diagnostic>& warnings() const { return warnings_; }
  // Keeps one for each place and message.
  void Warn(ir::Diagnostic warning);

 private:
  ir::Module module_;
  std::shared_ptr<analysis::Generation> generation_;
  analysis::Algebra algebra_;
  ir::SideTable<ir::NodeId, NodeFacts> facts_;
  ir::SideTable<ir::PrimitiveId, uint8_t> is_declared_pure_;
  std::vector<ir::Diagnostic> warnings_;
};

}  // namespace anfer::specialize
