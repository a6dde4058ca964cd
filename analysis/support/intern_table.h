#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>

#include "ir/arena.h"

namespace anfer::analysis {

// The part of InternTable that does not depend on the type of its records.
class InternIndex {
 public:
  InternIndex(const InternIndex&) = delete;
  InternIndex& operator=(const InternIndex&) = delete;

  // Roughly the memory held.
  size_t Bytes() const;
  // How long threads have waited for one another to add records.
  uint64_t NanosecondsWaited() const;

 protected:
  static constexpr int kShardBits = 4;
  static constexpr int kFirstChunkBits = 6;
  // The first of an array holds the mask. Each other is 0, or half a hash above an index plus 1.
  using Bucket = std::atomic<uint64_t>;

  explicit InternIndex(size_t record_size);
  ~InternIndex();

  template <typename Matches>
  std::optional<uint32_t> Probe(uint64_t hash, const Matches& matches) const {
    const Bucket* buckets = buckets_[hash >> (64 - kShardBits)].load(std::memory_order_acquire);
    if (buckets == nullptr) return std::nullopt;
    const uint64_t mask = buckets[0].load(std::memory_order_relaxed);
    const auto tag = static_cast<uint32_t>(hash);
    for (uint64_t at = tag;; ++at) {
      const uint64_t entry = buckets[1 + (at & mask)].load(std::memory_order_acquire);
      if (entry == 0) return std::nullopt;
      const uint32_t index = static_cast<uint32_t>(entry) - 1;
      if (entry >> 32 == tag && matches(index)) return index;
    }
  }

  uint32_t Insert(uint64_t hash, absl::FunctionRef<bool(uint32_t)> matches,
                  absl::FunctionRef<void(void* address, ir::Arena&)> make);
  void ForEachIndex(absl::FunctionRef<void(uint32_t)> visit) const;

  // Chunk n holds 2^(n + kFirstChunkBits) records.
  void* Address(uint32_t index, size_t record_size) const {
    const uint64_t place = uint64_t{index} + (1U << kFirstChunkBits);
    const int top = 63 ^ std::countl_zero(place);
    return chunks_[top - kFirstChunkBits].load(std::memory_order_acquire) +
           (place ^ uint64_t{1} << top) * record_size;
  }

 private:
  struct Writers;

  std::array<std::atomic<Bucket*>, 1 << kShardBits> buckets_{};
  std::array<std::atomic<std::byte*>, 33 - kFirstChunkBits> chunks_{};
  std::unique_ptr<Writers> writers_;
};

// Gives each distinct record a 32-bit index. Records never move or change. One thread's first
// records are numbered from 0.
//
// Thread-safe. Nearly all look-ups hit, so they take no lock and write nothing, which is what
// TBB's and Abseil's maps cannot offer together with a table that costs next to nothing to create.
template <typename Record>
class InternTable : public InternIndex {
  static_assert(std::is_trivially_destructible_v<Record>);

 public:
  InternTable() : InternIndex(sizeof(Record)) {}

  const Record& operator[](uint32_t index) const {
    return *static_cast<const Record*>(Address(index, sizeof(Record)));
  }

  // `matches(record)` says whether a record with this hash is the one sought.
  template <typename Matches>
  std::optional<uint32_t> Find(uint64_t hash, const Matches& matches) const {
    return Probe(hash, [&](uint32_t index) { return matches((*this)[index]); });
  }

  // As Find, but adds `make(arena)` if there is no match. `make` runs under a lock: it should only
  // copy what the record points to into the arena, and must not add to this table.
  template <typename Matches, typename Make>
  uint32_t Intern(uint64_t hash, const Matches& matches, const Make& make) {
    if (const std::optional<uint32_t> found = Find(hash, matches)) return *found;
    return Insert(
        hash, [&](uint32_t index) { return matches((*this)[index]); },
        [&](void* address, ir::Arena& arena) { new (address) Record(make(arena)); });
  }

  // In no particular order, and while nothing is added.
  void ForEach(absl::FunctionRef<void(const Record&)> visit) const {
    ForEachIndex([&](uint32_t index) { visit((*this)[index]); });
  }
};

}  // namespace anfer::analysis
