#pragma once

#include "analysis/engine/analysis.h"
#include "specialize/typed_module.h"

namespace anfer::specialize {

// Declares the entry's parameters with the types that they were analysed with.
void DeclareInputs(const analysis::Analysis& analysis, TypedModule& program);

// Starts the entry with assertions of the user's facts. Throws ir::InputError for a fact about a
// size that no input shows by itself.
void AssertFacts(const analysis::Analysis& analysis, TypedModule& program);

}  // namespace anfer::specialize
