#include "vm/kernels/sorting.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace anfer::vm::kernels {

void KeySorter::Least(std::span<const uint64_t> keys, std::span<int64_t> places) {
  // Comparing is faster for a short row, and where only a small share is wanted.
  constexpr size_t kShortRow = 64;
  constexpr size_t kSmallShare = 16;
  if (places.size() == 1) {
    places[0] = std::min_element(keys.begin(), keys.end()) - keys.begin();
    return;
  }
  entries_.resize(keys.size());
  for (size_t at = 0; at < keys.size(); ++at) entries_[at] = {keys[at], static_cast<int64_t>(at)};
  if (keys.size() <= kShortRow || places.size() * kSmallShare < keys.size()) {
    std::partial_sort(entries_.begin(), entries_.begin() + std::ssize(places), entries_.end(),
                      [](const Entry& a, const Entry& b) {
                        return a.key < b.key || (a.key == b.key && a.place < b.place);
                      });
  } else {
    RadixSort();
  }
  for (size_t at = 0; at < places.size(); ++at) places[at] = entries_[at].place;
}

// Each pass is stable, and a byte that all keys share needs none.
void KeySorter::RadixSort() {
  uint64_t varying = 0;
  for (const Entry& entry : entries_) varying |= entry.key ^ entries_[0].key;
  spare_.resize(entries_.size());
  for (int shift = 0; shift < 64; shift += 8) {
    const auto digit = [shift](uint64_t key) { return static_cast<uint8_t>(key >> shift); };
    if (digit(varying) == 0) continue;
    std::array<size_t, 256> starts{};
    for (const Entry& entry : entries_) ++starts[digit(entry.key)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t{0});
    for (const Entry& entry : entries_) spare_[starts[digit(entry.key)]++] = entry;
    entries_.swap(spare_);
  }
}

}  // namespace anfer::vm::kernels
