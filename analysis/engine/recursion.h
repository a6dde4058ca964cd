#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/engine/context.h"
#include "analysis/engine/keys.h"
#include "analysis/engine/program.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {

// A call from one member of a recursion to another.
struct MemberCall {
  ir::NodeId node;
  ValueId key;
  bool is_branch;
};

// The contexts beneath one root that may call back into its graph, solved together.
//
// Members start from bottom and advance in rounds. During a round their frames run in parallel and
// only read this object; the last one to finish calls NextRound. So what a member sees depends on
// the previous round alone, and the outcome on no schedule.
class Recursion {
 public:
  Recursion(const Program& program, Context& root);

  // The key to use for a member's call: its own, or one widened with an earlier entry. Nothing if
  // the recursion builds ever larger values.
  std::optional<CallKey> Resolve(const Context& caller, CallKey call, bool is_branch) const;
  // The previous round's result for a key.
  ValueId Estimate(ValueId key) const;
  // The problem to report when Resolve gives nothing.
  Problem EndlessGrowth(const Context& caller, ir::GraphId callee) const;

  // Takes what a member's frame found. True for the last frame of the round.
  bool Deliver(const Context& member, ValueId result, std::vector<MemberCall> calls);
  // The members to evaluate next; none once nothing changes.
  std::vector<Context*> NextRound();
  size_t size() const { return members_.size(); }

 private:
  struct Member {
    Context* context;
    // The member that first called this one, and a skew-binary jump towards the root.
    uint32_t parent = 0;
    uint32_t jump = 0;
    uint32_t depth = 0;
    uint32_t branches = 0;  // Run-time branches between the root and here.
    uint32_t rises = 0;     // How often its estimate has risen.
    std::vector<uint32_t> callers;
    // Of the current round.
    ValueId result = kBottom;
    std::vector<MemberCall> calls;
    bool is_due = false;
    // Why the estimate is frozen, if it is.
    std::unique_ptr<Problem> fault;
  };

  uint32_t Admit(uint32_t caller, const MemberCall& call);
  bool IsAncestor(uint32_t ancestor, uint32_t member) const;
  bool IsOvergrown(ValueId value) const;
  bool Update(Member& member);
  void Schedule(uint32_t member);

  const Program& program_;
  std::vector<Member> members_;
  std::vector<std::unique_ptr<Context>> owned_;
  ir::HashMap<ValueId, uint32_t> by_key_;
  ir::HashMap<ir::GraphId, std::vector<uint32_t>> by_graph_;
  ir::HashSet<std::pair<uint32_t, uint32_t>> edges_;
  std::vector<uint32_t> round_ = {0};
  std::atomic<size_t> running_ = 1;
};

// "@f -> @g -> @f", shortened if it is long.
std::string NameCycle(const ir::Module& module, std::span<const ir::GraphId> cycle);

}  // namespace anfer::analysis
