#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace anfer::ranges {

enum class Side : uint8_t { kFree, kFirst, kSecond };

// Gives each free vertex a side, so that as few of the groups as possible have members on both.
// Where it makes no difference, a vertex goes to the second.
void CutFewestGroups(std::vector<Side>& sides, const std::vector<std::vector<size_t>>& groups);

}  // namespace anfer::ranges
