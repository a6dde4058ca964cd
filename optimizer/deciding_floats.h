#pragma once

#include <vector>

#include "specialize/typed_module.h"

namespace anfer::optimizer {

// By node, whether its floats may go on to become sizes, indices or conditions. Their last bit can
// change a result by any amount, so no rewrite may round them differently.
std::vector<bool> FindDecidingFloats(const specialize::TypedModule& program);

}  // namespace anfer::optimizer
