#pragma once

#include <optional>
#include <vector>

#include "vm/bytecode.h"

namespace anfer::vm {

// The arguments become the stack, so a vector with this capacity saves an allocation.
inline constexpr size_t kLeastStack = 24;

// Runs the program's entry. There is one argument for each parameter, or nothing to take its
// default; each must lie within the type that the program was specialized for.
//
// Frames live on the heap. A failed run throws ir::InputError with the place in the source, frees
// all that it made, and leaves the code as it was.
RuntimeValue Run(const Bytecode& code, std::vector<std::optional<RuntimeValue>> arguments,
                 RunContext& context);
// Likewise, for a caller that knows all the arguments to fit.
RuntimeValue RunUnchecked(const Bytecode& code, std::vector<RuntimeValue> arguments,
                          RunContext& context);
// Likewise any one graph.
RuntimeValue CallUnchecked(const Bytecode& code, ir::GraphId graph,
                           std::vector<RuntimeValue> arguments, RunContext& context);

}  // namespace anfer::vm
