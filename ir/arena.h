#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace anfer::ir {

// Bump allocation for trivial data that lives as long as its owner. Addresses never move.
class Arena {
 public:
  template <typename T>
  std::span<T> Allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    const size_t bytes = (count * sizeof(T) + kAlignment - 1) & ~(kAlignment - 1);
    if (bytes > left_) Grow(bytes);
    T* start = reinterpret_cast<T*>(next_);
    next_ += bytes;
    left_ -= bytes;
    return {start, count};
  }

  template <typename T>
  std::span<T> Copy(std::span<const T> items) {
    if (items.empty()) return {};
    const std::span<T> copy = Allocate<T>(items.size());
    std::uninitialized_copy(items.begin(), items.end(), copy.begin());
    return copy;
  }

  std::string_view Copy(std::string_view text) {
    return {Copy(std::span<const char>(text.data(), text.size())).data(), text.size()};
  }

  size_t bytes() const { return bytes_; }

 private:
  static constexpr size_t kAlignment = 8;
  static constexpr size_t kFirstBlock = 4096;
  static constexpr size_t kLargestBlock = size_t{64} * 1024;

  void Grow(size_t needed) {
    const size_t size = std::max(needed, std::clamp(2 * bytes_, kFirstBlock, kLargestBlock));
    // Nothing changes until the allocation has succeeded.
    std::unique_ptr<std::byte[]> block(new std::byte[size]);  // Unlike make_unique, not zeroed.
    blocks_.push_back(std::move(block));
    next_ = blocks_.back().get();
    left_ = size;
    bytes_ += size;
  }

  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
  size_t bytes_ = 0;
};

}  // namespace anfer::ir
