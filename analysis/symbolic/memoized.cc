#include "analysis/symbolic/memoized.h"

#include <atomic>
#include <memory>

#include "platform/per_thread.h"

namespace anfer::analysis {

FactSetId NewFactSetId() {
  // A thread takes numbers by the block, so that threads do not pass the counter to and fro.
  constexpr uint64_t kBlock = 1 << 12;
  static std::atomic<uint64_t> taken = kBlock;
  thread_local uint64_t next = 0;
  if (next % kBlock == 0) next = taken.fetch_add(kBlock, std::memory_order_relaxed);
  return FactSetId{next++};
}

RecentAnswer* RecentAnswers() {
  // On the heap, so that only the threads that analyse pay for it.
  using Answers = std::array<RecentAnswer, RecentAnswer::kCount>;
  struct Owner {
    std::unique_ptr<Answers> answers = std::make_unique<Answers>();
  };
  return platform::PerThread<Owner>().answers->data();
}

}  // namespace anfer::analysis
