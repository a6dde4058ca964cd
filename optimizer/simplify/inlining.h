#pragma once

#include "ir/limits.h"
#include "optimizer/fences.h"

namespace anfer::optimizer {

// Replaces the calls of local functions by their nodes, as far as the fences allow, and returns
// whether there were any. Throws ir::InputError, before it copies anything, if the result would
// pass a limit.
bool InlineFunctions(specialize::TypedModule& program, const Fences& fences, int opset,
                     const ir::Limits& limits);

}  // namespace anfer::optimizer
