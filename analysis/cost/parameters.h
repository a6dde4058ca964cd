#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/dtype.h"
#include "ir/primitive.h"

namespace anfer::analysis {

// How many of a model's parameters an operator finds in a constant operand of `elements` elements.
// That is more if they are packed, and none for scales, zero points and tables of angles.
int64_t ParametersIn(const ir::Primitive& primitive, size_t operand, ir::DType dtype,
                     int64_t elements);

// Whether the operator gives the elements of its first operand, each at most once.
bool IsView(const ir::Primitive& primitive);

}  // namespace anfer::analysis
