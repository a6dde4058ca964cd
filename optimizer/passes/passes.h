#pragma once

// Each pass keeps results, effect order and failures, leaves correct abstract values, and returns
// whether it changed anything. It takes a swept program, which must be swept again after a change;
// PassManager does that. One that relies on the order of ids compacts the program once it knows
// that it has work. docs/passes.md describes them.

#include <functional>

#include "specialize/typed_module.h"

namespace anfer::optimizer {

bool Inline(specialize::TypedModule& program);
bool MergeCommonSubexpressions(specialize::TypedModule& program);
bool ConvertClosures(specialize::TypedModule& program);
bool LowerLoops(specialize::TypedModule& program);
// Throws ir::InputError for a program with effects whose signatures only the specializer can fix.
bool AddStateTokens(specialize::TypedModule& program);
bool AddControlDependencies(specialize::TypedModule& program);

// These are in optimizer/gradient/. The first two belong on either side of the inliner.
bool PrepareRecompute(specialize::TypedModule& program, bool slices_activations);
// Leaves nested graphs. Throws as AddStateTokens does, and for an operation without a derivative.
bool Differentiate(specialize::TypedModule& program);
// For a program that is to be printed: declines, with a warning, if no analysis could read the
// backward code again.
bool DifferentiateReadably(specialize::TypedModule& program, std::function<bool()> should_stop);
bool Recompute(specialize::TypedModule& program);

}  // namespace anfer::optimizer
