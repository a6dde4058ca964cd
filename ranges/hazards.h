#pragma once

// What may go wrong at an operator, given the bounds of its operands.

#include <string>
#include <string_view>
#include <vector>

#include "ranges/step.h"

namespace anfer::ranges {

// The code of a hazard that is not certain starts with this.
inline constexpr std::string_view kPossible = "possible-";
// The code of the warning that says what a node's bounds assume.
inline constexpr std::string_view kAssumed = "bounds-assume";

struct Hazard {
  std::string code;
  std::string message;
};

std::vector<Hazard> HazardsOf(const Step& step);
bool IsHazard(std::string_view code);

// ", since the input 'x' has no range", or nothing.
std::string Since(const Bounds& bounds);

}  // namespace anfer::ranges
