#pragma once

// What anfer's own operators may do besides giving their results.

#include <cstddef>

#include "ir/primitive.h"

namespace anfer::analysis {

// Whether a run can fail at the intrinsic, though all that its rule requires holds.
bool IntrinsicMayFail(const ir::Primitive& intrinsic, size_t operand_count);

// Whether two applications of the operator to one value must stay two.
bool HasIdentity(const ir::Primitive& primitive);

}  // namespace anfer::analysis
