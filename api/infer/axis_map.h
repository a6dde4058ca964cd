#pragma once

#include <optional>
#include <span>

#include "anfer/axis_map.h"
#include "anfer/operator.h"
#include "api/infer/size_space.h"
#include "ir/primitive.h"

namespace anfer::detail {

// The map of a built-in operator, or else the one that the rules state.
std::optional<AxisMap> AxisMapOf(const ir::Primitive& primitive,
                                 std::span<const analysis::ValueId> operands,
                                 analysis::ValueId result, const analysis::Domain& domain,
                                 const SizeSpace& space, const Rules& rules);

// Whether its row or its user's traits say so.
bool IsStatedPure(const ir::Primitive& primitive, const Rules& rules);

}  // namespace anfer::detail
