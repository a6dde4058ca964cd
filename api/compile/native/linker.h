#pragma once

#include <memory>
#include <vector>

#include "anfer/native.h"
#include "vm/bytecode.h"

namespace anfer::detail::native {

// Makes segments of the regions. Throws ir::InputError if the code names what the program lacks.
std::vector<vm::CompiledRegion> Link(const std::shared_ptr<const specialize::TypedModule>& program,
                                     NativeCode code);

}  // namespace anfer::detail::native
