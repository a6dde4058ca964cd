#pragma once

#include "anfer/compile.h"

namespace tiny {

// Adds the types of the language's operators to `rules`. Their kernels go to `compiler`, with the
// rewrites "drop-checks" and "drop-assumptions", which must run in that order.
void AddDialect(anfer::Rules& rules, anfer::Compiler& compiler);

}  // namespace tiny
