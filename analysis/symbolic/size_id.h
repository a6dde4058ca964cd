#pragma once

#include <cstdint>

#include "ir/id.h"

namespace anfer::analysis {

// An interned integer formula: equal ids mean equal values. The invalid id is an integer about
// which nothing is known; it equals no other, and arithmetic on it gives it again.
using SizeId = ir::Id<struct SizeTag>;

// An interned condition on sizes.
using ConditionId = ir::Id<struct ConditionTag>;

// Constant bounds, both included. The ends of int64 stand for "unbounded".
struct Interval {
  static constexpr int64_t kNoLower = INT64_MIN;
  static constexpr int64_t kNoUpper = INT64_MAX;
  int64_t lower = kNoLower;
  int64_t upper = kNoUpper;

  friend bool operator==(Interval, Interval) = default;
};

enum class Truth : uint8_t { kNo, kYes, kUnknown };

// Small constants live in the id itself, so they are the same in every table.
inline constexpr int64_t kSmallSizeLimit = (int64_t{1} << 30) - 1;
constexpr bool FitsSmallSize(int64_t value) {
  return value >= -kSmallSizeLimit && value < kSmallSizeLimit;
}
constexpr SizeId SmallSize(int64_t value) {
  return {static_cast<uint32_t>(value + (int64_t{3} << 30))};
}
constexpr bool IsSmallSize(SizeId id) { return id.valid() && id.index >= uint32_t{1} << 31; }
constexpr int64_t NumberOfSmall(SizeId id) { return int64_t{id.index} - (int64_t{3} << 30); }

}  // namespace anfer::analysis
