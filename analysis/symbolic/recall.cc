#include "analysis/symbolic/recall.h"

#include <atomic>
#include <memory>

namespace anfer::analysis {

World NewWorld() {
  static std::atomic<uint64_t> count = 0;
  return World{count.fetch_add(1, std::memory_order_relaxed) + 1};
}

RecentAnswer* RecentAnswers() {
  // On the heap, so that only the threads that analyse pay for it.
  thread_local const auto answers =
      std::make_unique<std::array<RecentAnswer, RecentAnswer::kCount>>();
  return answers->data();
}

}  // namespace anfer::analysis
