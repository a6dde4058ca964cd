#pragma once

#include <atomic>
#include <mutex>

#include "analysis/engine/frame.h"
#include "platform/thread_pool.h"

namespace anfer::analysis {

// Runs frames until one root is done.
//
// A thread works off its own list of ready contexts, and makes a task of half of them only when
// there are fewer tasks than could run. So a task costs nothing per context, and a program with
// little to share never starts a thread. Where the root's own nodes are the work, a Lookahead
// takes its independent branches.
class Scheduler {
 public:
  Scheduler(const Program& program, ContextCache& cache, platform::ThreadPool& threads,
            Statistics& totals)
      : program_(program), cache_(cache), threads_(threads), totals_(totals) {}

  // Throws ir::InputError at a limit or when cancelled.
  void Run(Context& root);
  // Evaluates the newest ready context at once if it is small, a few levels deep at most. Its
  // caller then need not park and repeat its node, which for a loop means all passes so far.
  void StepIfSmall(Worker& worker);

 private:
  void Work(Worker& worker, platform::ThreadPool::Spawn spawn);
  void Step(Worker& worker);
  void Finish(Context& context, Worker& worker);
  bool IsWorthSharing(const Worker& worker) const;
  bool IsWorthLookingAhead(const Worker& worker) const;
  void LookAhead(platform::ThreadPool::Spawn spawn);
  void Report(Worker& worker);

  const Program& program_;
  ContextCache& cache_;
  platform::ThreadPool& threads_;
  Context* root_ = nullptr;
  // The root's misses in the memo at the last lookahead. Used by the thread that has its frame.
  uint32_t misses_at_lookahead_ = 0;
  std::atomic<bool> is_looking_ahead_ = false;
  int max_tasks_ = 1;
  std::atomic<int> tasks_ = 1;
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;  // Guards the totals.
  Statistics& totals_;
};

}  // namespace anfer::analysis
