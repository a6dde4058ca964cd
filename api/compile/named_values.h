#pragma once

#include "api/compile/simplified_state.h"

namespace anfer::detail {

// Arranges that the values which the model names outside its graph keep their names and meaning.
// An initializer among them becomes a parameter of `state.before`, which is written as no input.
// What names a value that the options have removed is dropped. `freezes` says whether inputs with
// defaults are to be inputs no more.
void KeepNamedValues(SimplifiedState& state, bool freezes, optimizer::SimplifyOptions& simplifying);

}  // namespace anfer::detail
