#pragma once

#include "ir/primitive.h"

namespace anfer::analysis {

// Whether the operator is known to hold no matrix product, convolution or other such work.
bool IsWithoutProducts(const ir::Primitive& primitive);

}  // namespace anfer::analysis
