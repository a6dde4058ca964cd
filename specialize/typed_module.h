#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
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
//
// Edits leave *garbage*: nodes that no graph lists, and graphs that the entry does not reach.
class TypedModule {
 public:
  TypedModule(ir::Module module, std::shared_ptr<analysis::Generation> generation,
              const analysis::Algebra& algebra);

  // One without graphs that shares this one's tensors, primitives and abstract values.
  TypedModule CloneWithoutGraphs() const;
  // A copy to edit, with the same ids.
  TypedModule Clone() const;
  void Reserve(size_t nodes);

  // Keeps only the graphs and nodes that the entry reaches, with dense ids. Ends the journal.
  void Compact();
  // Empties the graphs that are garbage, which costs far less than compacting. Unless a journal is
  // open, it compacts if they are the most.
  void Sweep();
  // Compacts if a sweep has left garbage.
  void EnsureCompact() {
    if (has_garbage_) Compact();
  }

  // From now on, notes what SetInput and Edit change.
  void OpenJournal() { journal_.emplace(); }
  // Takes those changes back, and compacts. Facts stay as they were last set.
  void Undo();
  void SetInput(ir::NodeId apply, size_t at, ir::NodeId input) {
    ir::NodeId& use = module_[apply].inputs[at];
    if (journal_) journal_->inputs.push_back({apply, static_cast<uint32_t>(at), use});
    use = input;
  }
  ir::Graph& Edit(ir::GraphId graph);

  ir::Module& module() { return module_; }
  const ir::Module& module() const { return module_; }
  const std::shared_ptr<analysis::Generation>& generation() const { return generation_; }
  analysis::Domain domain() const { return {*values_, algebra_}; }

  NodeFacts FactsOf(ir::NodeId node) const {
    const bool is_stored =
        node.index < facts_.size() && facts_[node.index].value != analysis::kUnknown;
    return is_stored ? facts_[node.index] : DerivedFactsOf(node);
  }
  void SetFacts(ir::NodeId node, NodeFacts facts) {
    has_backward_nodes_ |= facts.marks.is_backward;
    while (facts_.size() <= node.index) facts_.emplace_back();
    facts_[node.index] = facts;
  }
  // False only if no node is marked so.
  bool has_backward_nodes() const { return has_backward_nodes_; }
  ValueId ValueOf(ir::NodeId node) const { return FactsOf(node).value; }
  const analysis::AbstractValue& TypeOf(ir::NodeId node) const { return (*values_)[ValueOf(node)]; }
  // The kind of token that the node is, if it is one.
  ir::Effects TokenKindOf(ir::NodeId node) const;
  std::string Describe(ir::NodeId node) const;

  // Whether the operator's row says that it is pure, or the user does.
  bool IsPure(ir::PrimitiveId id) const;
  void DeclarePure(ir::PrimitiveId id) { is_declared_pure_[id] = 1; }

  // Some function.
  ValueId AnyFunction() const { return any_function_; }
  // An analysed value as a node's: without its functions' identities and its keywords.
  ValueId Erased(ValueId value) const;
  // A node's value for a node of another graph, in which its local sizes mean nothing.
  ValueId Portable(ValueId value) const;

  // The constant that names the builtin.
  ir::NodeId Function(ir::Builtin builtin);
  // An application that the caller will place in the graph's body.
  ir::NodeId NewApply(ir::GraphId graph, ir::NodeId callee, std::span<const ir::NodeId> arguments,
                      NodeFacts facts, ir::LocationId location = {});
  ir::NodeId NewParameter(ir::GraphId graph, std::string_view name, ValueId value);

  // What passes have to say about the program.
  const std::vector<ir::Diagnostic>& warnings() const { return warnings_; }
  // Keeps one for each place and message.
  void Warn(ir::Diagnostic warning);

 private:
  // What stood in the program before each change, oldest first.
  struct Journal {
    struct Input {
      ir::NodeId apply;
      uint32_t at;
      ir::NodeId node;
    };
    std::vector<Input> inputs;
    std::vector<std::pair<ir::GraphId, ir::Graph>> graphs;
  };
  static constexpr size_t kBuiltinCount = static_cast<size_t>(ir::Builtin::kSequenceMap) + 1;

  NodeFacts DerivedFactsOf(ir::NodeId node) const;
  void StoreFactsOfNewTensors();

  ir::Module module_;
  std::shared_ptr<analysis::Generation> generation_;
  analysis::ValueTable* values_;
  analysis::Algebra algebra_;
  ValueId any_function_;
  std::vector<NodeFacts> facts_;  // By node.
  uint32_t first_new_node_ = 0;   // Since the last sweep.
  bool has_garbage_ = false;
  bool has_backward_nodes_ = false;
  std::optional<Journal> journal_;
  std::array<ir::PrimitiveId, kBuiltinCount> builtins_;
  ir::SideTable<ir::PrimitiveId, uint8_t> is_declared_pure_;
  std::vector<ir::Diagnostic> warnings_;
};

}  // namespace anfer::specialize
