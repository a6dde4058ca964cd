#pragma once

// A function of one symbol that repeats its steps with a short period is a sum of divisions of that
// symbol by numbers. Written so, it can be simplified by later steps.

#include "analysis/symbolic/algebra.h"

namespace anfer::analysis {

// `h + 4 - h % 4` where `h % 4 != 0`, and else `h`, is `4*((h + 3) // 4)`. Invalid unless the
// condition and the sizes' difference repeat.
SizeId ChoiceAsStairs(const Algebra& algebra, ConditionId condition, SizeId then, SizeId otherwise);

// `h - h // 2` is `(h + 1) // 2`. Gives the size itself if it finds no shorter formula.
SizeId WithFewerStairs(SizeTable& table, SizeId size);

}  // namespace anfer::analysis
