#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "analysis/engine/inputs.h"
#include "analysis/engine/options.h"
#include "analysis/engine/rule_memo.h"
#include "ir/call_graph.h"
#include "ir/hash_tables.h"
#include "ir/module.h"
#include "ir/scopes.h"

namespace anfer::analysis {

// A module under one set of options, with all that the engine works out before it starts.
// Thread-safe.
class Program {
 public:
  struct Operator {
    const OpRule* rule = nullptr;  // Null for builtins and unknown operators.
    uint32_t number = 0;           // In the rule memo.
    CustomTraits traits;
    CustomRule custom;
    Composite composite;

    bool HasRule() const { return rule != nullptr || custom != nullptr; }
  };

  Program(const ir::Module& module, Options options, std::shared_ptr<Generation> generation,
          std::span<const ConditionId> more_facts = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const ir::Module& module() const { return module_; }
  const Options& options() const { return options_; }
  const ir::Scopes& scopes() const { return scopes_; }
  const ir::CallGraph& call_graph() const { return call_graph_; }
  const Inputs& inputs() const { return inputs_; }
  const Domain& domain() const { return domain_; }
  const std::shared_ptr<Generation>& generation() const { return generation_; }
  RuleMemo& memo() const { return generation_->memo; }
  // The outcomes of custom rules hold for this program alone.
  RuleMemo& MemoOf(const Operator& known) const { return known.custom ? *custom_memo_ : memo(); }
  // Equal for programs with the same facts. It is a key, and not in canonical form.
  ConditionId facts() const { return facts_; }
  RuleMemo::Key MemoKey(const Operator& known, std::span<const ValueId> operands) const {
    return {known.number, facts_, options_.may_assume, operands};
  }
  const Operator& OperatorOf(ir::PrimitiveId id) const { return operators_[id.index]; }
  // The code of an operator that is a composite. It is written once for each list of operands.
  const CompositeCode& CodeOf(ir::PrimitiveId id, std::span<const ValueId> operands) const;

  // The value of a constant node; for a graph, of one that captures nothing.
  ValueId ValueOfConstant(ir::NodeId node) const {
    const ValueId known{constants_[module_[node].slot].load(std::memory_order_acquire)};
    return known != kBottom ? known : EvaluateConstant(node);
  }
  // Why small constants could not be read, in the order of their nodes.
  std::vector<ir::Diagnostic> UnreadConstants() const;
  // The hint that types the node, if it is an output of an unknown operator and that is allowed.
  ir::TypeId TrustedHint(ir::NodeId node) const;
  // The entry, with the values of its declared types as arguments.
  ValueId EntryKey() const;

  // Whether `target` is among the graphs that the value's functions mention, transitively.
  bool Reaches(ValueId value, ir::GraphId target) const;
  // Whether so many call paths lead to the graph that its keys must not hold numbers.
  bool HasManyPaths(ir::GraphId graph) const {
    return has_many_paths_[call_graph_.ComponentOf(graph)];
  }

 private:
  ValueId EvaluateConstant(ir::NodeId node) const;
  ValueId ValueOfTensor(ir::NodeId node, const ir::TensorLiteral& tensor) const;
  void CountPaths();
  bool Mentions(ir::GraphId start, ir::GraphId target) const;

  const ir::Module& module_;
  Options options_;
  std::shared_ptr<Generation> generation_;
  ir::Scopes scopes_;
  ir::CallGraph call_graph_;
  Inputs inputs_;
  Algebra algebra_;
  Domain domain_;
  ConditionId facts_;
  std::vector<Operator> operators_;
  std::unique_ptr<RuleMemo> custom_memo_;
  std::vector<bool> has_many_paths_;
  mutable std::vector<std::atomic<uint32_t>> constants_;

  mutable std::mutex mutex_;  // Guards what follows.
  mutable ir::HashMap<std::pair<ir::GraphId, ir::GraphId>, bool> mentions_;
  mutable ir::HashMap<ir::NodeId, ir::Diagnostic> unread_;
  mutable ir::HashMap<std::pair<ir::PrimitiveId, ValueList>, std::unique_ptr<const CompositeCode>>
      codes_;
};

}  // namespace anfer::analysis
