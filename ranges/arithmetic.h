#pragma once

#include "ranges/ball.h"
#include "ranges/step.h"

namespace anfer::ranges {

// Holds the lower or the upper limit of a Clip.
Interval ClipLimit(const Step& step, bool is_lower);

}  // namespace anfer::ranges
