#pragma once

#include "analysis/symbolic/algebra.h"

namespace anfer::analysis {

// A choice between two sizes as a sum of divisions by numbers, which later steps can simplify:
// `h + 4 - h % 4` where `h % 4 != 0`, and else `h`, is `4*((h + 3) // 4)`.
//
// Invalid unless the condition and the sizes' difference repeat with a short period in one symbol.
SizeId PeriodicChoice(const Algebra& algebra, ConditionId condition, SizeId then, SizeId otherwise);

}  // namespace anfer::analysis
