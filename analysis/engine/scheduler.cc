#include "analysis/engine/scheduler.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

#include "analysis/engine/lookahead.h"
#include "analysis/engine/work_limits.h"

namespace anfer::analysis {
namespace {

// Less work than this is done sooner than it is handed over.
constexpr size_t kNodesPerTask = 32;
constexpr size_t kNodesPerContext = 4;
// Smaller contexts cost more to pass between cores than to evaluate.
constexpr size_t kLeastNodesPerStep = 4;
// The first layer of any model misses the memo of rules, which says nothing of those that follow.
constexpr size_t kMissesBeforeLookahead = 256;
// Waking a thread costs about as much as thirty misses, and it may find no branch.
constexpr size_t kLeastMissesAhead = 1024;
// With fewer misses than one in so many nodes, the frame's lookups are most of the time.
constexpr size_t kMostNodesPerMiss = 3;
// Each search for branches reads the rest of the graph, so they become ever rarer.
constexpr size_t kLookaheadBackoff = 4;
constexpr uint64_t kWorkBetweenReports = 1024;

using Clock = std::chrono::steady_clock;

uint64_t NanosecondsSince(Clock::time_point start) {
  return std::chrono::nanoseconds(Clock::now() - start).count();
}

}  // namespace

void Scheduler::Run(Context& root) {
  root_ = &root;
  Worker worker{{&root}, {.contexts = 1}};
  // The root's own nodes say nothing of how much its calls have to share.
  size_t nodes = 0;
  size_t steps = 0;
  const auto next_size = [&] { return program_.module()[worker.ready.back()->graph].body.size(); };
  const auto should_start_threads = [&] {
    if (threads_.IsSerial()) return false;
    if (worker.ready.size() < 2) return IsWorthLookingAhead(worker);
    const size_t wanted = program_.options().nodes_before_threads;
    return wanted == 0 || (nodes + next_size() >= std::max(wanted, steps * kLeastNodesPerStep) &&
                           IsWorthSharing(worker));
  };
  while (!worker.ready.empty() && !should_start_threads()) {
    const bool is_root = worker.ready.back() == &root;
    const uint64_t before = totals_.nodes + worker.statistics.nodes;
    Step(worker);
    if (is_root) continue;
    nodes += totals_.nodes + worker.statistics.nodes - before;
    ++steps;
  }
  if (!worker.ready.empty()) {
    max_tasks_ = 2 * threads_.Concurrency() - 1;
    const uint64_t waited = program_.generation()->NanosecondsWaited();
    const Clock::time_point start = Clock::now();
    threads_.RunTasks([&](platform::ThreadPool::Spawn spawn) { Work(worker, spawn); });
    totals_.shared_nanoseconds += NanosecondsSince(start);
    totals_.lock_nanoseconds += program_.generation()->NanosecondsWaited() - waited;
  }
  Report(worker);
}

bool Scheduler::IsWorthSharing(const Worker& worker) const {
  if (program_.options().nodes_before_threads == 0) return worker.ready.size() > 1;
  size_t nodes = 0;
  for (size_t at = 0; at < worker.ready.size() / 2 && nodes < kNodesPerTask; ++at) {
    nodes += kNodesPerContext + program_.module()[worker.ready[at]->graph].body.size();
  }
  return nodes >= kNodesPerTask;
}

bool Scheduler::IsWorthLookingAhead(const Worker& worker) const {
  if (worker.ready.size() != 1 || worker.ready[0] != root_ || root_->frame == nullptr) return false;
  const size_t misses = root_->frame->rule_misses();
  if (misses <= kLookaheadBackoff * misses_at_lookahead_ || is_looking_ahead_) return false;
  if (program_.options().nodes_before_threads == 0) return true;
  const size_t rest = root_->frame->Rest().size();
  const size_t met = program_.module()[root_->graph].body.size() - rest;
  return misses >= kMissesBeforeLookahead && misses * kMostNodesPerMiss >= met &&
         misses * rest >= kLeastMissesAhead * met && threads_.Concurrency() > 1;
}

void Scheduler::LookAhead(platform::ThreadPool::Spawn spawn) {
  misses_at_lookahead_ = root_->frame->rule_misses();
  is_looking_ahead_ = true;
  spawn([this, lookahead = std::make_shared<Lookahead>(program_, *root_, root_->frame->Rest())] {
    const Clock::time_point start = Clock::now();
    lookahead->Run(threads_, [this] {
      return !root_->is_done.load(std::memory_order_relaxed) &&
             !has_failed_.load(std::memory_order_relaxed);
    });
    is_looking_ahead_ = false;
    const std::lock_guard lock(mutex_);
    totals_.busy_nanoseconds += NanosecondsSince(start);
  });
}

void Scheduler::Work(Worker& worker, platform::ThreadPool::Spawn spawn) {
  const Clock::time_point start = Clock::now();
  try {
    while (!worker.ready.empty() && !has_failed_.load(std::memory_order_relaxed)) {
      if (tasks_.load(std::memory_order_relaxed) < max_tasks_ && IsWorthSharing(worker)) {
        const auto half = worker.ready.begin() + static_cast<ptrdiff_t>(worker.ready.size() / 2);
        tasks_.fetch_add(1, std::memory_order_relaxed);
        spawn([this, spawn, share = std::vector<Context*>(worker.ready.begin(), half)] {
          Worker other{share, {}};
          Work(other, spawn);
        });
        worker.ready.erase(worker.ready.begin(), half);
      }
      if (IsWorthLookingAhead(worker)) LookAhead(spawn);
      Step(worker);
    }
    worker.statistics.busy_nanoseconds += NanosecondsSince(start);
    Report(worker);
  } catch (...) {
    has_failed_ = true;
    throw;
  }
  tasks_.fetch_sub(1, std::memory_order_relaxed);
}

void Scheduler::StepIfSmall(Worker& worker) {
  constexpr size_t kMostNodes = 8;
  if (worker.depth == worker.outer_operands.size() ||
      program_.options().nodes_before_threads == 0 ||
      program_.module()[worker.ready.back()->graph].body.size() > kMostNodes) {
    return;
  }
  worker.operands.swap(worker.outer_operands[worker.depth++]);
  Step(worker);
  worker.operands.swap(worker.outer_operands[--worker.depth]);
}

void Scheduler::Step(Worker& worker) {
  worker.scheduler = this;
  Context& context = *worker.ready.back();
  worker.ready.pop_back();
  const auto place = static_cast<ptrdiff_t>(worker.ready.size());
  if (context.frame == nullptr) context.frame = std::make_unique<Frame>(program_, cache_, context);
  const Frame::State state = context.frame->Advance(worker);
  if (state == Frame::State::kYielded) {
    // Among threads it goes on first, so that they get few large shares rather than many small
    // ones.
    worker.ready.insert(max_tasks_ > 1 ? worker.ready.end() : worker.ready.begin() + place,
                        &context);
  }
  if (state == Frame::State::kFinished) Finish(context, worker);
  if (worker.statistics.nodes + worker.statistics.contexts >= kWorkBetweenReports) Report(worker);
}

void Scheduler::Finish(Context& context, Worker& worker) {
  const ValueId result = context.frame->Result();
  std::vector<MemberCall> calls = context.frame->TakeMemberCalls();
  context.frame.reset();
  Context& root = *context.root;
  if (root.recursion == nullptr) {
    root.result = result;
  } else {
    Recursion& recursion = *root.recursion;
    if (!recursion.Deliver(context, result, std::move(calls))) return;
    const size_t members = recursion.size();
    const std::vector<Context*> due = recursion.NextRound();
    worker.statistics.contexts += recursion.size() - members;
    ++worker.statistics.rounds;
    worker.ready.insert(worker.ready.end(), due.begin(), due.end());
    if (!due.empty()) return;
  }
  {
    const std::lock_guard lock(root.mutex);
    root.is_done.store(true, std::memory_order_release);
  }
  for (Context* waiter : std::exchange(root.waiters, {})) {
    if (waiter->frame->CalleeFinished()) worker.ready.push_back(waiter);
  }
}

// Adds the worker's counts to the totals, and checks the limits.
void Scheduler::Report(Worker& worker) {
  CheckCancellation(program_);
  const Statistics part = std::exchange(worker.statistics, {});
  const std::lock_guard lock(mutex_);
  totals_.contexts += part.contexts;
  totals_.context_hits += part.context_hits;
  totals_.rounds += part.rounds;
  totals_.nodes += part.nodes;
  totals_.rule_calls += part.rule_calls;
  totals_.rule_hits += part.rule_hits;
  totals_.busy_nanoseconds += part.busy_nanoseconds;
  CheckWork(program_, totals_.nodes, totals_.contexts);
}

}  // namespace anfer::analysis
