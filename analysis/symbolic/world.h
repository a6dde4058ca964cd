#pragma once

#include <cstdint>

namespace anfer::analysis {

// Stands for one table under one set of facts. No two get the same, in the life of the process.
// Facts that are still being digested have none.
enum class World : uint64_t { kUnsettled = 0 };
World NewWorld();

}  // namespace anfer::analysis
