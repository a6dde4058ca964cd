#pragma once

// Sorting of any wide type, by unsigned keys that have the same order.

#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace anfer::vm::kernels {

// Of a number that is not NaN. No float gets the least or the greatest key.
template <typename T>
uint64_t SortKey(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    // Adding zero makes the two zeros equal.
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(value) + 0.0);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

// Keeps its buffers from one row to the next.
class KeySorter {
 public:
  // Fills `places` with those of the least keys, in order. Ties go to the lower place.
  void Least(std::span<const uint64_t> keys, std::span<int64_t> places);

 private:
  struct Entry {
    uint64_t key;
    int64_t place;
  };

  void RadixSort();

  std::vector<Entry> entries_;
  std::vector<Entry> spare_;
};

}  // namespace anfer::vm::kernels
