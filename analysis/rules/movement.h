#pragma once

#include <span>

#include "analysis/domain/value_table.h"
#include "ir/primitive.h"

namespace anfer::analysis {

// Some operators compute nothing, and only move values into, out of or between containers. Their
// results keep the facts of every domain. This gives such an operator's result with those facts,
// and the invalid id for any other operator.
ValueId MovedFacts(ValueTable& values, const ir::Primitive& primitive,
                   std::span<const ValueId> operands, ValueId result);

}  // namespace anfer::analysis
