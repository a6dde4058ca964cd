#pragma once

// Putting the code of decomposed operators in their places.

#include <absl/functional/function_ref.h>

#include "specialize/typed_module.h"

namespace anfer::analysis {
class Program;
}

namespace anfer::specialize {

// Expands the composites of `source`, from which the program was made. Throws ir::InputError if one
// refuses its operands.
bool ExpandComposites(const analysis::Program& source, TypedModule& program);

// Likewise for operators whose rows have a decomposition, in a program without captures.
bool ExpandDecompositions(TypedModule& program,
                          absl::FunctionRef<bool(const ir::Primitive&)> is_wanted);

}  // namespace anfer::specialize
