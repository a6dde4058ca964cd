#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace anfer::ir {

// A list of items for each id, all in one block. It never changes.
template <typename Key, typename Item>
class Groups {
 public:
  using Entries = std::vector<std::pair<Key, Item>>;

  Groups() = default;
  // The items of one key keep their order.
  Groups(size_t keys, const Entries& entries) : starts_(keys + 2), items_(entries.size()) {
    for (const auto& [key, item] : entries) ++starts_[key.index + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const auto& [key, item] : entries) items_[starts_[key.index + 1]++] = item;
  }

  std::span<const Item> operator[](Key key) const {
    return {items_.data() + starts_[key.index], items_.data() + starts_[key.index + 1]};
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<Item> items_;
};

}  // namespace anfer::ir
