#pragma once

#include "specialize/plan.h"

namespace anfer::specialize {

// Writes the plan's codes into a program without graphs, each as the graph of its number. The first
// becomes the entry. With `folds`, a known value is used as a constant.
void EmitCodes(const analysis::Analysis& analysis, const Plan& plan, bool folds,
               TypedModule& output);

}  // namespace anfer::specialize
