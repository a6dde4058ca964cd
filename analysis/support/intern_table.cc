#include "analysis/support/intern_table.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

namespace anfer::analysis {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kLanes = 8;
constexpr uint64_t kFirstBuckets = 32;
constexpr int kSpinsBeforeYield = 2000;

// Held for well under a microsecond, but for the rare growth of a shard. Sleeping on a mutex costs
// many times that.
class SpinLock {
 public:
  void lock() {
    if (!is_held_.exchange(true, std::memory_order_acquire)) return;
    const auto start = std::chrono::steady_clock::now();
    for (int spins = 0; is_held_.load(std::memory_order_relaxed) ||
                        is_held_.exchange(true, std::memory_order_acquire);) {
      if (++spins % kSpinsBeforeYield == 0) std::this_thread::yield();
    }
    waited_ += std::chrono::steady_clock::now() - start;
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

  // Under the lock.
  uint64_t nanoseconds_waited() const { return waited_.count(); }

 private:
  std::atomic<bool> is_held_ = false;
  std::chrono::nanoseconds waited_{};
};

size_t LaneOfThisThread() {
  static std::atomic<size_t> threads = 0;
  thread_local const size_t lane = threads.fetch_add(1, std::memory_order_relaxed) % kLanes;
  return lane;
}

void Place(std::atomic<uint64_t>* buckets, uint64_t entry) {
  const uint64_t mask = buckets[0].load(std::memory_order_relaxed);
  uint64_t at = entry >> 32;
  while (buckets[1 + (at & mask)].load(std::memory_order_relaxed) != 0) ++at;
  buckets[1 + (at & mask)].store(entry, std::memory_order_release);
}

}  // namespace

struct InternIndex::Writers {
  // The records of some hashes.
  struct alignas(kCacheLine) Shard {
    SpinLock lock;
    uint32_t count = 0;
    uint64_t capacity = 0;
  };
  // Where a thread puts its records, so that it shares no cache line with another.
  struct alignas(kCacheLine) Lane {
    SpinLock lock;
    uint32_t next = 0;
    uint32_t end = 0;
    ir::Arena arena;  // Holds the buckets too: readers may still be in outgrown ones.
  };

  Bucket* Grown(Shard& shard, const Bucket* old, Lane& lane) {
    const uint64_t capacity = old == nullptr ? kFirstBuckets : shard.capacity * 2;
    Bucket* grown = lane.arena.Allocate<Bucket>(capacity + 1).data();
    std::uninitialized_value_construct_n(grown, capacity + 1);
    grown[0].store(capacity - 1, std::memory_order_relaxed);
    for (uint64_t at = 1; at <= shard.capacity; ++at) {
      if (const uint64_t entry = old[at].load(std::memory_order_relaxed)) Place(grown, entry);
    }
    shard.capacity = capacity;
    return grown;
  }

  // Gives the lane a block of indices, which lies within one chunk.
  void Refill(Lane& lane, InternIndex& index) {
    constexpr uint32_t kBlock = 1U << kFirstChunkBits;
    // The block is taken only once its memory is there, since an allocation may fail.
    uint32_t first = reserved.load(std::memory_order_relaxed);
    do {
      const int chunk = std::bit_width(first / kBlock + 1) - 1;
      if (index.chunks_[chunk].load(std::memory_order_acquire) == nullptr) {
        auto* fresh = static_cast<std::byte*>(::operator new(record_size* kBlock << chunk));
        std::byte* expected = nullptr;
        if (!index.chunks_[chunk].compare_exchange_strong(expected, fresh))
          ::operator delete(fresh);
      }
    } while (!reserved.compare_exchange_weak(first, first + kBlock, std::memory_order_relaxed));
    lane.next = first;
    lane.end = first + kBlock;
  }

  std::array<Shard, 1 << kShardBits> shards;
  std::array<Lane, kLanes> lanes;
  size_t record_size = 0;
  std::atomic<uint32_t> reserved = 0;
};

InternIndex::InternIndex(size_t record_size) : writers_(std::make_unique<Writers>()) {
  writers_->record_size = record_size;
}

InternIndex::~InternIndex() {
  for (std::atomic<std::byte*>& chunk : chunks_) ::operator delete(chunk.load());
}

uint32_t InternIndex::Insert(uint64_t hash, absl::FunctionRef<bool(uint32_t)> matches,
                             absl::FunctionRef<void(void*, ir::Arena&)> make) {
  const size_t number = hash >> (64 - kShardBits);
  Writers::Lane& lane = writers_->lanes[LaneOfThisThread()];
  Writers::Shard& shard = writers_->shards[number];
  const std::lock_guard own(lane.lock);
  if (lane.next == lane.end) writers_->Refill(lane, *this);
  const std::lock_guard shared(shard.lock);
  if (const std::optional<uint32_t> found = Probe(hash, matches)) return *found;
  Bucket* buckets = buckets_[number].load(std::memory_order_relaxed);
  if (uint64_t{shard.count} * 4 >= shard.capacity * 3) {
    buckets = writers_->Grown(shard, buckets, lane);
    buckets_[number].store(buckets, std::memory_order_release);
  }
  make(Address(lane.next, writers_->record_size), lane.arena);
  Place(buckets, hash << 32 | (lane.next + 1));
  ++shard.count;
  return lane.next++;
}

void InternIndex::ForEachIndex(absl::FunctionRef<void(uint32_t)> visit) const {
  for (uint32_t index = 0; index < writers_->reserved.load(); ++index) {
    const auto is_unused = [&](const Writers::Lane& lane) {
      return lane.next <= index && index < lane.end;
    };
    if (std::none_of(writers_->lanes.begin(), writers_->lanes.end(), is_unused)) visit(index);
  }
}

size_t InternIndex::Bytes() const {
  size_t total = writers_->reserved.load(std::memory_order_relaxed) * writers_->record_size;
  for (Writers::Lane& lane : writers_->lanes) {
    const std::lock_guard lock(lane.lock);
    total += lane.arena.bytes();
  }
  return total;
}

uint64_t InternIndex::NanosecondsWaited() const {
  uint64_t total = 0;
  const auto add = [&](SpinLock& lock) {
    const std::lock_guard held(lock);
    total += lock.nanoseconds_waited();
  };
  for (Writers::Shard& shard : writers_->shards) add(shard.lock);
  for (Writers::Lane& lane : writers_->lanes) add(lane.lock);
  return total;
}

}  // namespace anfer::analysis
