#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "analysis/engine/evaluator.h"
#include "platform/thread_pool.h"

namespace anfer::analysis {

// Evaluates the independent branches of a long graph on other threads, ahead of the graph's frame.
//
// Its only effect is to fill the memo of rules. The frame still visits every node in order and
// finds the work done, so neither waits for the other and the result cannot depend on the timing.
class Lookahead final : private Callees {
 public:
  // Copies the values that the context has so far. `rest` are the nodes that its frame has not met.
  Lookahead(const Program& program, const Summary& context, std::span<const ir::NodeId> rest);

  // Returns when no branch is left, or soon after `is_wanted` says no.
  void Run(platform::ThreadPool& threads, absl::FunctionRef<bool()> is_wanted);

 private:
  using Nodes = std::vector<ir::NodeId>;
  struct Plan {
    Nodes stem;                   // Those close to known values, which the branches may share.
    std::vector<Nodes> branches;  // Each needs only the stem and itself. The last comes first.
  };

  bool CanEvaluate(const ir::Node& node) const;
  Plan FindBranches(absl::FunctionRef<bool()> is_wanted) const;
  void Evaluate(const Nodes& nodes, absl::FunctionRef<bool()> is_wanted);
  Answer Request(ir::NodeId /*node*/, ValueId /*call*/, bool /*is_branch*/) override { return {}; }

  const Program& program_;
  const ir::Module& module_;
  Summary context_;  // A branch writes only the values of its own nodes.
  std::span<const ir::NodeId> rest_;
};

}  // namespace anfer::analysis
