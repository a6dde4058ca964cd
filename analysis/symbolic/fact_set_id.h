#pragma once

#include <cstdint>

namespace anfer::analysis {

// Identifies a pair of a size table and a set of facts, so that the memoized answers for one pair
// are never used for another. A set that is still being built has no id, and is not memoized.
enum class FactSetId : uint64_t { kUnsettled = 0 };
FactSetId NewFactSetId();

}  // namespace anfer::analysis
