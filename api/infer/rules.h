#pragma once

#include "analysis/engine/options.h"
#include "anfer/operator.h"

namespace anfer::detail {

// What these give may refer to `rules`.

// The rule for this operator as the engine calls it, or an empty one.
analysis::CustomRule FindCustomRule(const Rules& rules, const ir::Primitive& primitive);
// The default ones unless that rule is the one that the engine uses.
analysis::CustomTraits FindCustomTraits(const Rules& rules, const ir::Primitive& primitive);
// Empty unless the engine is to decompose this operator.
analysis::Composite FindComposite(const Rules& rules, const ir::Primitive& primitive);

}  // namespace anfer::detail
