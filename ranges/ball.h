#pragma once

// What elementwise operators make of a ball. Each result includes the operator's rounding.

#include "ranges/bounds.h"

namespace anfer::ranges {

Ball Rounded(const Ball& ball, const Format& format);
Ball Shifted(const Ball& ball, const Boxes& summand, const Format& format);
Ball Scaled(const Ball& ball, const Boxes& factor, const Format& format);

}  // namespace anfer::ranges
