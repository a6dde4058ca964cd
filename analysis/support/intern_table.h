#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <type_traits>
#include <vector>

#include "ir/arena.h"

namespace anfer::analysis {

// Gives each distinct record a dense 32-bit index. Records never move or change.
//
// Thread-safe. Nearly all look-ups hit, so they take no lock and write nothing, which is what
// TBB's and Abseil's maps cannot offer together with a table that costs nothing to create.
template <typename Record>
class InternTable {
  static_assert(std::is_trivially_destructible_v<Record>);

 public:
  InternTable() = default;
  InternTable(const InternTable&) = delete;
  InternTable& operator=(const InternTable&) = delete;
  ~InternTable() {
    for (std::atomic<Record*>& chunk : chunks_) ::operator delete(chunk.load());
  }

  const Record& operator[](uint32_t index) const { return *Address(index); }
  uint32_t size() const { return size_.load(std::memory_order_relaxed); }

  // `matches(record)` says whether a record with this hash is the one sought.
  template <typename Matches>
  std::optional<uint32_t> Find(uint64_t hash, const Matches& matches) const {
    const Buckets* buckets = ShardOf(hash).current.load(std::memory_order_acquire);
    if (buckets == nullptr) return std::nullopt;
    const auto tag = static_cast<uint32_t>(hash);
    for (size_t at = tag;; ++at) {
      const uint64_t entry = (*buckets)[at & (buckets->size() - 1)].load(std::memory_order_acquire);
      if (entry == 0) return std::nullopt;
      const uint32_t index = static_cast<uint32_t>(entry) - 1;
      if (entry >> 32 == tag && matches((*this)[index])) return index;
    }
  }

  // As Find, but adds `make(arena)` if there is no match. `make` runs under a lock: it should only
  // copy what the record points to into the arena, and must not add to this table.
  template <typename Matches, typename Make>
  uint32_t Intern(uint64_t hash, const Matches& matches, const Make& make) {
    if (const std::optional<uint32_t> found = Find(hash, matches)) return *found;
    Shard& shard = ShardOf(hash);
    const std::lock_guard lock(shard.mutex);
    if (const std::optional<uint32_t> found = Find(hash, matches)) return *found;
    Buckets& buckets = WithRoom(shard);
    const uint32_t index = NewIndex();
    new (Address(index)) Record(make(shard.arena));
    Place(buckets, hash << 32 | (index + 1));
    ++shard.count;
    return index;
  }

  // Roughly the memory held.
  size_t Bytes() const {
    size_t total = size() * (sizeof(Record) + 4 * sizeof(uint64_t));
    for (Shard& shard : shards_) {
      const std::lock_guard lock(shard.mutex);
      total += shard.arena.bytes();
    }
    return total;
  }

 private:
  using Buckets = std::vector<std::atomic<uint64_t>>;
  static constexpr int kShardBits = 3;
  static constexpr int kFirstChunkBits = 6;

  struct Shard {
    alignas(64) std::atomic<Buckets*> current = nullptr;
    alignas(64) std::mutex mutex;
    uint32_t count = 0;
    std::vector<std::unique_ptr<Buckets>> all;  // Readers may still be in the outgrown ones.
    ir::Arena arena;
  };

  Shard& ShardOf(uint64_t hash) const { return shards_[hash >> (64 - kShardBits)]; }

  // Chunk n holds 2^(n + kFirstChunkBits) records.
  static int ChunkOf(uint32_t index) { return std::bit_width((index >> kFirstChunkBits) + 1) - 1; }

  Record* Address(uint32_t index) const {
    const int chunk = ChunkOf(index);
    const uint32_t first = ((1U << chunk) - 1) << kFirstChunkBits;
    return chunks_[chunk].load(std::memory_order_acquire) + (index - first);
  }

  uint32_t NewIndex() {
    const uint32_t index = size_.fetch_add(1, std::memory_order_relaxed);
    const int chunk = ChunkOf(index);
    if (chunks_[chunk].load(std::memory_order_acquire) == nullptr) {
      auto* fresh =
          static_cast<Record*>(::operator new(sizeof(Record) << (chunk + kFirstChunkBits)));
      Record* expected = nullptr;
      if (!chunks_[chunk].compare_exchange_strong(expected, fresh)) ::operator delete(fresh);
    }
    return index;
  }

  static void Place(Buckets& buckets, uint64_t entry) {
    size_t at = entry >> 32;
    while (buckets[at & (buckets.size() - 1)].load(std::memory_order_relaxed) != 0) ++at;
    buckets[at & (buckets.size() - 1)].store(entry, std::memory_order_release);
  }

  static Buckets& WithRoom(Shard& shard) {
    Buckets* old = shard.current.load(std::memory_order_relaxed);
    if (old != nullptr && size_t{shard.count} * 2 < old->size()) return *old;
    Buckets& grown =
        *shard.all.emplace_back(std::make_unique<Buckets>(old == nullptr ? 64 : old->size() * 2));
    for (size_t at = 0; old != nullptr && at < old->size(); ++at) {
      const uint64_t entry = (*old)[at].load(std::memory_order_relaxed);
      if (entry != 0) Place(grown, entry);
    }
    shard.current.store(&grown, std::memory_order_release);
    return grown;
  }

  mutable std::array<Shard, 1 << kShardBits> shards_;
  std::array<std::atomic<Record*>, 33 - kFirstChunkBits> chunks_{};
  alignas(64) std::atomic<uint32_t> size_ = 0;
};

}  // namespace anfer::analysis
