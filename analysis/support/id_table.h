#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace anfer::analysis {

// A map from valid ids to small values, for a look-up that is made once for each node of a model.
// It takes a third of the instructions of a general hash table. Nothing can be erased.
template <typename Key, typename Value>
class IdTable {
 public:
  struct Entry {
    Key key;  // Invalid in a free slot.
    Value value;
  };

  explicit IdTable(size_t expected = 0) : slots_(std::bit_ceil(2 * expected + 2)) {}

  const Value* Find(Key key) const {
    const Entry& entry = slots_[PlaceOf(key)];
    return entry.key.valid() ? &entry.value : nullptr;
  }

  // The key's value, which `make()` gives the first time. That may use the table.
  template <typename Make>
  Value Get(Key key, const Make& make) {
    const Value* known = Find(key);
    return known != nullptr ? *known : Add(key, make());
  }

  template <typename Predicate>
  bool AnyValue(const Predicate& holds) const {
    return std::any_of(slots_.begin(), slots_.end(),
                       [&](const Entry& entry) { return entry.key.valid() && holds(entry.value); });
  }

 private:
  size_t PlaceOf(Key key) const {
    const size_t mask = slots_.size() - 1;
    size_t at = (key.index * uint64_t{0x9e3779b97f4a7c15} >> 32) & mask;
    while (slots_[at].key != key && slots_[at].key.valid()) at = (at + 1) & mask;
    return at;
  }

  Value Add(Key key, Value value) {
    if (2 * ++count_ > slots_.size()) {
      for (const Entry& entry : std::exchange(slots_, std::vector<Entry>(2 * slots_.size()))) {
        if (entry.key.valid()) slots_[PlaceOf(entry.key)] = entry;
      }
    }
    slots_[PlaceOf(key)] = {key, value};
    return value;
  }

  std::vector<Entry> slots_;
  size_t count_ = 0;
};

}  // namespace anfer::analysis
