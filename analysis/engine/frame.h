#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "analysis/engine/context.h"
#include "analysis/engine/context_cache.h"
#include "analysis/engine/evaluator.h"
#include "analysis/engine/recursion.h"

namespace anfer::analysis {

class Scheduler;

// What one thread has to do, and has done.
struct Worker {
  std::vector<Context*> ready;  // Taken from the back.
  Statistics statistics;
  std::vector<ValueId> operands;  // Starts with those of the node that it evaluates.
  Scheduler* scheduler = nullptr;
  // The operands of the calls whose small callees it is evaluating at once.
  std::array<std::vector<ValueId>, 4> outer_operands;
  size_t depth = 0;
};

// One evaluation of a context's graph. It lives on the heap, so that no thread blocks and no native
// stack follows the program's calls.
//
// At a call whose summary is not ready it goes on with the nodes that do not need it. When none is
// left it parks, and the last of its callees to finish makes it ready again.
class Frame final : public Callees {
 public:
  enum class State : uint8_t { kFinished, kYielded, kParked };

  Frame(const Program& program, ContextCache& cache, Context& context);

  // After kParked the frame belongs to its callees: the caller must not touch it. It yields when it
  // has asked for enough new contexts to keep other threads busy.
  State Advance(Worker& worker);
  // Called once for each callee that it waits for. True for the last.
  bool CalleeFinished() { return holds_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

  // The nodes that it has not met yet.
  std::span<const ir::NodeId> Rest() const {
    return std::span(module_[context_.graph].body).subspan(next_);
  }
  // How many of its own nodes the memo had no answer for. It stays 0 where the memo's answers are
  // not the nodes' values.
  uint32_t rule_misses() const { return rule_misses_; }

  // Of a finished frame.
  ValueId Result() const;
  std::vector<MemberCall> TakeMemberCalls();

 private:
  // The node's place in a list of those that wait for one other node.
  struct Wait {
    ir::NodeId first_waiter;
    ir::NodeId next;
    uint32_t ready_inputs = 0;
  };

  Answer Request(ir::NodeId node, ValueId call, bool is_branch) override;
  Answer RequestMember(ir::NodeId node, ValueId call, bool is_branch);

  void Visit(ir::NodeId node);
  bool Defer(ir::NodeId node);
  ir::NodeId PendingPartOf(ir::NodeId input) const;
  ValueId ValueOf(ir::NodeId node) const;
  ValueId Evaluate(ir::NodeId node);
  ValueId EvaluateInFull(ir::NodeId node, ir::PrimitiveId primitive,
                         std::span<const ValueId> operands);
  ValueId EvaluateCall(ir::NodeId callee, std::span<const ValueId> operands,
                       Evaluator& evaluator) const;
  // What a flag stands for. At most `budget` of the operators that made it are looked into.
  ConditionId ConditionOf(ir::NodeId flag, int& budget) const;
  ValueId Complete(ir::NodeId node, ValueId value, Evaluator& evaluator) const;

  const Program& program_;
  const ir::Module& module_;
  ContextCache& cache_;
  Context& context_;
  // No domain and no hint has anything to add to what the memo says of an operator.
  const bool takes_plain_results_;
  Worker* worker_ = nullptr;

  size_t next_ = 0;                             // In the graph's body.
  absl::InlinedVector<ir::NodeId, 4> woken_;    // To visit before going on.
  absl::InlinedVector<ir::NodeId, 4> stalled_;  // Waiting for callees.
  std::vector<Wait> waits_;                     // By slot; empty until a node stalls.
  std::vector<MemberCall> member_calls_;
  ValueId lowest_ = kNone;  // kFailed or kBottom, if any node is.
  uint32_t new_contexts_ = 0;
  uint32_t rule_misses_ = 0;
  // One for each callee waited for, and one for the thread that runs the frame.
  std::atomic<uint32_t> holds_ = 0;
  bool is_held_ = false;
};

// The value of a node as a context sees it: its own, a captured one or a constant. kPending if a
// frame has not reached it.
ValueId ValueIn(const Program& program, const Summary& summary, ir::NodeId node);

}  // namespace anfer::analysis
