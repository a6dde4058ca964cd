#pragma once

// Walks over flags eight at a time, since a mask is mostly long runs of one value.

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace anfer::vm::kernels {

inline constexpr int64_t kFlagsInWord = sizeof(uint64_t);
inline constexpr uint64_t kAllFlags = 0x0101010101010101;

// Any byte but 0 is true.
inline uint64_t WordOfFlags(const uint8_t* flags) {
  uint64_t word = 0;
  std::memcpy(&word, flags, sizeof word);
  constexpr uint64_t kLowBits = 0x7f * kAllFlags;
  return ((((word & kLowBits) + kLowBits) | word) >> 7) & kAllFlags;
}

inline int64_t CountFlags(const uint8_t* flags, int64_t length) {
  int64_t count = 0;
  int64_t at = 0;
  for (; at + kFlagsInWord <= length; at += kFlagsInWord)
    count += static_cast<int64_t>((WordOfFlags(flags + at) * kAllFlags) >> 56);
  for (; at < length; ++at) count += flags[at] != 0 ? 1 : 0;
  return count;
}

// Calls `visit` with the start and the length of runs of true flags, in order. A length is a
// constant of the compiler's, 1 or a word's, so that copying a run takes no call.
template <typename Visit>
void ForEachFlag(const uint8_t* flags, int64_t length, Visit visit) {
  constexpr std::integral_constant<int64_t, 1> kOne;
  int64_t at = 0;
  for (; at + kFlagsInWord <= length; at += kFlagsInWord) {
    uint64_t word = WordOfFlags(flags + at);
    if (word == kAllFlags) {
      visit(at, std::integral_constant<int64_t, kFlagsInWord>());
      continue;
    }
    for (; word != 0; word &= word - 1) visit(at + std::countr_zero(word) / 8, kOne);
  }
  for (; at < length; ++at) {
    if (flags[at] != 0) visit(at, kOne);
  }
}

}  // namespace anfer::vm::kernels
