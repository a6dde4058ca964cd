#pragma once

#include <vector>

#include "ir/diagnostic.h"
#include "ir/module.h"

namespace anfer::ir {

// Checks structure alone: ids, ownership, nesting, and that every value is defined before it is
// used or captured. Types and arities are the analysis's business.
std::vector<Diagnostic> Verify(const Module& module);

}  // namespace anfer::ir
