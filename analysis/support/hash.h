#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "platform/compiler.h"

namespace anfer::analysis {

// Unlike Abseil's, these hashes are the same in every process, so they may order things.
inline uint64_t Mix(uint64_t hash, uint64_t word) {
  return platform::FoldedProduct(hash ^ 0x9e3779b97f4a7c15, word * 2 + 0xbf58476d1ce4e5b9) + word;
}

inline uint64_t MixBytes(uint64_t hash, std::string_view bytes) {
  hash = Mix(hash, bytes.size());
  uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = Mix(hash, word);
  }
  word = 0;
  for (const char byte : bytes) word = word << 8 | static_cast<uint8_t>(byte);
  return Mix(hash, word);
}

}  // namespace anfer::analysis
