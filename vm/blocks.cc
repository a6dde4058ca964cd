#include "vm/blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>
#include <new>

#include "platform/per_thread.h"

#include "platform/process.h"

namespace anfer::vm {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kLeastCachedBlock = int64_t{64} << 10;
constexpr int64_t kLeastHugeBlock = int64_t{4} << 20;
constexpr int64_t kMaxCachedBytes = int64_t{256} << 20;

// It has no destructor, since tensors may end after the static objects do. It never waits for its
// lock, which a thread that a fork left behind may hold.
class BlockCache {
 public:
  struct Entry {
    std::byte* start = nullptr;
    int64_t capacity = 0;
  };

  // The latest block that is not much too large, or none.
  Entry Take(int64_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (size_t at = lock ? count_ : 0; at-- > 0;) {
      if (entries_[at].capacity >= bytes && entries_[at].capacity <= bytes + bytes / 4)
        return Remove(at);
    }
    return {};
  }

  void Give(Entry entry) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || entry.capacity > kMaxCachedBytes) {
      delete[] entry.start;
      return;
    }
    while (count_ == entries_.size() || bytes_ + entry.capacity > kMaxCachedBytes)
      delete[] Remove(0).start;
    entries_[count_++] = entry;
    bytes_ += entry.capacity;
  }

  void Clear() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    while (lock && count_ > 0) delete[] Remove(0).start;
  }

 private:
  Entry Remove(size_t at) {
    const Entry entry = entries_[at];
    std::copy(entries_.begin() + at + 1, entries_.begin() + count_, entries_.begin() + at);
    --count_;
    bytes_ -= entry.capacity;
    return entry;
  }

  std::mutex mutex_;
  std::array<Entry, 32> entries_;  // The oldest first.
  size_t count_ = 0;
  int64_t bytes_ = 0;
};

BlockCache& CachedBlocks() {
  alignas(BlockCache) static std::byte storage[sizeof(BlockCache)];
  static auto* const cache = new (storage) BlockCache;
  return *cache;
}

// Smaller blocks, of which the C library keeps few at hand. A thread keeps its own, by powers of
// two.
class SmallBlocks {
 public:
  static constexpr int64_t kLeastBytes = 1024;

  // Null once the thread has begun to end.
  static SmallBlocks* OfThread() {
    return has_ended_ ? nullptr : &platform::PerThread<SmallBlocks>();
  }

  ~SmallBlocks() {
    has_ended_ = true;
    for (int64_t capacity = kLeastBytes; capacity < kLeastCachedBlock; capacity *= 2) {
      while (std::byte* start = Take(capacity)) delete[] start;
    }
  }

  std::byte* Take(int64_t capacity) {
    std::byte*& head = HeadOf(capacity);
    std::byte* start = head;
    if (start == nullptr) return nullptr;
    std::memcpy(&head, start, sizeof head);
    bytes_ -= capacity;
    return start;
  }

  // Gives whether there was room.
  bool Give(std::byte* start, int64_t capacity) {
    if (bytes_ + capacity > kMaxBytes) return false;
    std::byte*& head = HeadOf(capacity);
    std::memcpy(start, &head, sizeof head);
    head = start;
    bytes_ += capacity;
    return true;
  }

 private:
  static constexpr int64_t kMaxBytes = int64_t{4} << 20;

  std::byte*& HeadOf(int64_t capacity) {
    return heads_[std::countr_zero(static_cast<uint64_t>(capacity / kLeastBytes))];
  }

  static inline thread_local bool has_ended_ = false;
  std::array<std::byte*, 6> heads_ = {};  // Each block holds the address of the next.
  int64_t bytes_ = 0;
};

SmallBlocks* SmallBlocksFor(int64_t capacity) {
  const bool is_kept = capacity >= SmallBlocks::kLeastBytes && capacity < kLeastCachedBlock;
  return is_kept ? SmallBlocks::OfThread() : nullptr;
}

}  // namespace

Block::~Block() {
  if (start_ == nullptr) return;
  if (capacity_ >= kLeastCachedBlock) {
    CachedBlocks().Give({start_, capacity_});
  } else if (SmallBlocks* small = SmallBlocksFor(capacity_);
             small == nullptr || !small->Give(start_, capacity_)) {
    delete[] start_;
  }
}

std::byte* Block::Allocate(int64_t bytes) {
  if (bytes > SmallBlocks::kLeastBytes / 2 && bytes < kLeastCachedBlock)
    bytes = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(bytes)));
  BlockCache::Entry cached;
  if (bytes >= kLeastCachedBlock) {
    cached = CachedBlocks().Take(bytes);
  } else if (SmallBlocks* small = SmallBlocksFor(bytes)) {
    cached.start = small->Take(bytes);
  }
  start_ = cached.start;
  capacity_ = std::max(cached.capacity, bytes);
  if (start_ == nullptr) start_ = new (std::nothrow) std::byte[bytes + kCacheLine];
  if (start_ == nullptr) {
    CachedBlocks().Clear();
    start_ = new (std::nothrow) std::byte[bytes + kCacheLine];
  }
  if (start_ == nullptr) return nullptr;
  if (cached.start == nullptr && bytes >= kLeastHugeBlock)
    platform::PreferLargePages({start_, static_cast<size_t>(bytes)});
  return start_ + (kCacheLine - reinterpret_cast<uintptr_t>(start_) % kCacheLine) % kCacheLine;
}

}  // namespace anfer::vm
