#pragma once

#include "ir/limits.h"
#include "optimizer/simplify/fences.h"

namespace anfer::optimizer {

// Replaces the calls of local functions by their nodes, as far as the fences allow. Throws
// ir::InputError, before it copies anything, if the result would pass a limit.
void InlineFunctions(specialize::TypedModule& program, const Fences& fences, int opset,
                     const ir::Limits& limits);

}  // namespace anfer::optimizer
