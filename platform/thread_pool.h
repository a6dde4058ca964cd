#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace anfer::platform {

// A TBB arena of its own, or the caller's. No thread starts before the first
// parallel call. Thread-safe.
class ThreadPool {
 public:
  using Spawn = absl::FunctionRef<void(std::function<void()> task)>;

  // With 0 threads it works in the caller's arena.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  bool IsSerial() const { return threads_ == 1; }
  int Concurrency() const;

  // Runs `first` and all that it spawns, from any depth, and waits for them. The first exception
  // cancels the tasks that have not started, and is thrown here.
  void RunTasks(absl::FunctionRef<void(Spawn spawn)> first);
  // Calls `body` for every index below `count`.
  void ForEach(size_t count, absl::FunctionRef<void(size_t)> body);

 private:
  struct Arena;
  void Execute(absl::FunctionRef<void()> work);

  int threads_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace anfer::platform
