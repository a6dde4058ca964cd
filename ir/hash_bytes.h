#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "platform/compiler.h"

namespace anfer::ir {

// Takes one multiplication for 16 bytes. It depends on where the program is loaded,
// so that no file can be made of names that collide.
inline uint64_t HashBytes(std::string_view bytes) {
  static constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  using platform::FoldedProduct;
  const auto load = [&](size_t at, auto word) -> uint64_t {
    std::memcpy(&word, bytes.data() + at, sizeof word);
    return word;
  };
  const uint64_t seed = reinterpret_cast<uintptr_t>(&kOdd) * kOdd;
  const size_t size = bytes.size();
  uint64_t hash = seed ^ kOdd;
  uint64_t first = 0;
  uint64_t last = 0;
  if (size >= 8) {
    for (size_t at = 0; at + 16 < size; at += 16) {
      hash = FoldedProduct(load(at, uint64_t{}) ^ seed, load(at + 8, uint64_t{}) ^ hash);
    }
    first = load(size < 16 ? 0 : size - 16, uint64_t{});
    last = load(size - 8, uint64_t{});
  } else if (size >= 4) {
    first = load(0, uint32_t{});
    last = load(size - 4, uint32_t{});
  } else if (size > 0) {
    first = load(0, uint8_t{}) << 8 | load(size / 2, uint8_t{});
    last = load(size - 1, uint8_t{});
  }
  return FoldedProduct(FoldedProduct(first ^ seed, last ^ hash) + size, kOdd);
}

// For tables of names. The standard library's hash takes three times as long.
struct BytesHash {
  size_t operator()(std::string_view bytes) const { return HashBytes(bytes); }
  size_t operator()(const std::pair<std::string_view, std::string_view>& names) const {
    return HashBytes(names.second) + names.first.size();
  }
};

}  // namespace anfer::ir
