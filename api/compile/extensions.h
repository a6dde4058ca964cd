#pragma once

// A host's back ends and passes, as the VM and the pass manager see them.

#include <memory>

#include "anfer/compile.h"
#include "specialize/typed_module.h"
#include "vm/backend.h"

namespace anfer::detail {

std::shared_ptr<const vm::Backend> AdaptBackend(Backend backend);
// Whether it changed the program.
bool Substitute(const Substitution& substitution, specialize::TypedModule& program);

}  // namespace anfer::detail
