#pragma once

#include <atomic>
#include <mutex>

namespace anfer::platform {

// As std::call_once, which with MinGW waits for ever once an earlier call has thrown.
class Once {
 public:
  template <typename Body>
  void Run(const Body& body) {
    if (is_done_.load(std::memory_order_acquire)) return;
    const std::lock_guard lock(mutex_);
    if (is_done_.load(std::memory_order_relaxed)) return;
    body();
    is_done_.store(true, std::memory_order_release);
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> is_done_ = false;
};

}  // namespace anfer::platform
