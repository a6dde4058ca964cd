#include "platform/thread_pool.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <utility>

#include "platform/once.h"

namespace anfer::platform {

struct ThreadPool::Arena {
  Once started;
  tbb::task_arena tasks;
};

ThreadPool::ThreadPool(int threads) : threads_(threads), arena_(std::make_unique<Arena>()) {}
ThreadPool::~ThreadPool() = default;

// TBB prints a warning for an arena that is larger than the process allows.
int ThreadPool::Concurrency() const {
  if (threads_ <= 0) return tbb::this_task_arena::max_concurrency();
  const size_t allowed =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return static_cast<int>(std::min<size_t>(threads_, allowed));
}

void ThreadPool::Execute(absl::FunctionRef<void()> work) {
  // While it waits, a thread must not take up the host's tasks, which may want locks that it holds.
  const auto isolated = [&] { tbb::this_task_arena::isolate(work); };
  if (threads_ <= 0) return isolated();
  arena_->started.Run([&] { arena_->tasks.initialize(Concurrency()); });
  arena_->tasks.execute(isolated);
}

void ThreadPool::RunTasks(absl::FunctionRef<void(Spawn)> first) {
  Execute([&] {
    tbb::task_group group;
    const auto spawn = [&](std::function<void()> task) { group.run(std::move(task)); };
    group.run_and_wait([&] { first(spawn); });
  });
}

void ThreadPool::ForEach(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (IsSerial() || count < 2) {
    for (size_t index = 0; index < count; ++index) body(index);
    return;
  }
  Execute([&] { tbb::parallel_for(size_t{0}, count, body); });
}

}  // namespace anfer::platform
