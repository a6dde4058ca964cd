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

}  // namespace anfer::analysis
