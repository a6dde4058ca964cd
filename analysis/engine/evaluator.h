#pragma once

#include <span>
#include <string>

#include "analysis/engine/keys.h"
#include "analysis/engine/program.h"
#include "analysis/engine/summary.h"
#include "analysis/engine/transfer.h"

namespace anfer::analysis {

// The value of a node whose callee has no summary yet.
inline constexpr ValueId kPending{};

// How an evaluator gets the results of other contexts.
class Callees {
 public:
  struct Answer {
    CallKey called;  // Wider than asked for, in a recursion.
    const Summary* summary = nullptr;
    ValueId result = kPending;
  };

  // `call` is a key in the caller's terms. `is_branch` says that run-time data decides the call.
  virtual Answer Request(ir::NodeId node, ValueId call, bool is_branch) = 0;

 protected:
  ~Callees() = default;
};

// Evaluates one application. All that it does besides is to append to `events`, so an evaluation
// that ends in kPending is undone by cutting them back, and is repeated later.
class Evaluator {
 public:
  // A point in the events to go back to.
  struct Mark {
    size_t calls;
    size_t claims;
    size_t problems;
  };

  Evaluator(const Program& program, Callees& callees, Events& events, Statistics& statistics,
            ir::NodeId node)
      : program_(program),
        domain_(program.domain()),
        callees_(callees),
        events_(events),
        statistics_(statistics),
        node_(node),
        fresh_{domain_.sizes(), node.index} {}

  // No operand is bottom or failed.
  ValueId ApplyPrimitive(ir::PrimitiveId primitive, std::span<const ValueId> operands);
  // Evaluates every member of the function set, and joins their results.
  ValueId Call(ValueId function, std::span<const ValueId> arguments, bool is_branch = false);

  // Calls the result of switch(condition, then, otherwise). Where a condition on the inputs' sizes
  // picks the branch, sizes in which the branches differ get a formula rather than a fresh name.
  ValueId CallSwitched(ValueId function, std::span<const ValueId> arguments,
                       absl::FunctionRef<ConditionId()> condition, ValueId then, ValueId otherwise);

  // For the evaluators of builtins and of higher-order operators:

  const Program& program() const { return program_; }
  const Domain& domain() const { return domain_; }
  ir::NodeId node() const { return node_; }
  FreshSizes& fresh() { return fresh_; }

  bool has_facts() const { return domain_.values.facts() != nullptr; }
  // Only for an analysis that has facts.
  Transfer transfer() { return Transfer(domain_, &events_.problems, node_); }
  // The value as the outcome of a choice that `selector` made at run time.
  ValueId SelectedBy(ValueId selector, ValueId value) const;

  // These return kFailed.
  ValueId Fail(std::string code, std::string message, std::vector<ValueId> values = {});
  ValueId Report(Problem problem);
  // Reports values that cannot be joined, with their origins if known.
  ValueId Join(ValueId left, ValueId right, ir::NodeId left_origin = {},
               ir::NodeId right_origin = {});
  // False if the condition cannot hold.
  bool Require(ConditionId condition);
  // Whether the node may rely on the condition, which is then listed unless it is proved.
  bool Assume(ConditionId condition);

  Mark Here() const;
  void Rewind(Mark mark);
  // Marks the calls since `mark` as ones that may not happen, and drops their requirements.
  void MakeConditional(Mark mark);

 private:
  ValueId ApplyHigherOrder(const ir::Primitive& primitive, std::span<const ValueId> operands);
  ValueId ApplyOperator(ir::PrimitiveId primitive, std::span<const ValueId> operands);
  ValueId ApplyOperatorWithFacts(ir::PrimitiveId primitive, std::span<const ValueId> operands);
  ValueId CallMembers(ValueId function, std::span<const ValueId> arguments, bool is_branch);
  ValueId CallPrimitive(ValueId callable, std::span<const ValueId> arguments);
  ValueId CallGraph(ValueId callable, std::span<const ValueId> arguments, bool is_branch);
  ir::NodeId OriginOfResult(ValueId callable) const;

  const Program& program_;
  const Domain& domain_;
  Callees& callees_;
  Events& events_;
  Statistics& statistics_;
  ir::NodeId node_;
  FreshSizes fresh_;
};

// The evaluators of the builtins: tuples, partials, selectors and effects.
ValueId EvaluateBuiltin(Evaluator& evaluator, ir::Builtin builtin,
                        std::span<const ValueId> operands);

}  // namespace anfer::analysis
