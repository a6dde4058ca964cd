#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace anfer::formats::onnx {

// Finds the number of an entry that is stored elsewhere, by a hash that is already known. At eight
// bytes a slot, the names of a deep model stay in the processor's cache.
class HashIndex {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  explicit HashIndex(size_t expected) : slots_(std::bit_ceil(expected + expected / 2 + 2)) {}

  // `matches(entry)` says whether an entry with this hash is the one sought.
  template <typename Matches>
  uint32_t Find(uint32_t hash, const Matches& matches) const {
    return slots_[Probe(hash, matches)].entry_plus_one - 1;
  }

  // False, and nothing is added, if an entry matches.
  template <typename Matches>
  bool Add(uint32_t hash, uint32_t entry, const Matches& matches) {
    if (4 * (count_ + 1) > 3 * slots_.size()) Grow();
    Slot& slot = slots_[Probe(hash, matches)];
    if (slot.entry_plus_one != 0) return false;
    slot = {hash, entry + 1};
    ++count_;
    return true;
  }

 private:
  struct Slot {
    uint32_t hash;
    uint32_t entry_plus_one;
  };

  // The slot that matches, or else the first free one.
  template <typename Matches>
  size_t Probe(uint32_t hash, const Matches& matches) const {
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot slot = slots_[at];
      if (slot.entry_plus_one == 0 || (slot.hash == hash && matches(slot.entry_plus_one - 1))) {
        return at;
      }
    }
  }

  void Grow() {
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.entry_plus_one != 0) slots_[Probe(slot.hash, [](uint32_t) { return false; })] = slot;
    }
  }

  std::vector<Slot> slots_;
  size_t count_ = 0;
};

}  // namespace anfer::formats::onnx
