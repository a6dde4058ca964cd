#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <vector>

#include "analysis/engine/program.h"
#include "analysis/engine/summary.h"
#include "platform/thread_pool.h"

namespace anfer::analysis {

class Analysis;
class ContextCache;
struct Context;

// An analysis of the same module before some of its graphs were changed.
struct Predecessor {
  const Analysis& analysis;
  std::span<const ir::GraphId> changed;
};

// The summaries of one program.
class Analysis {
 public:
  // Solves the entry.
  Analysis(const ir::Module& module, const Options& options, std::shared_ptr<Generation> generation,
           std::shared_ptr<platform::ThreadPool> threads,
           std::span<const ConditionId> more_facts = {}, const Predecessor* earlier = nullptr);
  ~Analysis();

  const Program& program() const { return program_; }
  const Summary& entry() const { return *entry_; }
  const Statistics& statistics() const { return statistics_; }
  platform::ThreadPool& threads() const { return *threads_; }

  // The value of a node that the summary's graph uses or owns.
  ValueId ValueOf(const Summary& summary, ir::NodeId node) const;
  // The summaries that the entry's calls lead to, itself first, in breadth-first order.
  std::vector<const Summary*> Reachable() const;
  // Those of them that are not private to a recursion.
  void ForEachRoot(absl::FunctionRef<void(Context&)> visit) const;

  // Another analysis of the program, in the same tables, that also knows these facts. Null if they
  // are too many.
  std::shared_ptr<Analysis> With(std::span<const ConditionId> facts,
                                 const Predecessor* earlier = nullptr) const;

  // The summary of one more canonical key. Existing summaries do not change. Not thread-safe; after
  // an exception it must not be called again.
  const Summary& Solve(ValueId key);

 private:
  Program program_;
  std::shared_ptr<platform::ThreadPool> threads_;
  std::unique_ptr<ContextCache> cache_;
  Statistics statistics_;
  const Summary* entry_ = nullptr;
};

// The summary's calls from one node.
std::span<const CallEdge> CallsAt(const ir::Module& module, const Summary& summary,
                                  ir::NodeId node);

}  // namespace anfer::analysis
