#pragma once

#include "ranges/step.h"

namespace anfer::ranges {

// Tightens the operands by what their relations show within this step.
void NarrowOperands(Step& step);

// Follows a normalization or a softmax that is spelled out in small operators. It notes how the
// step's result relates to an earlier value, and narrows its bounds where the pattern is complete.
void Relate(Step& step);

}  // namespace anfer::ranges
