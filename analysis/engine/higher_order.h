#pragma once

// How a dialect attaches the operators that take a function, such as loops.

#include <span>

#include "analysis/engine/evaluator.h"
#include "ir/op_table.h"

namespace anfer::analysis {

// Unlike a shape rule, it may make calls through the evaluator, so its results are not memoised.
struct HigherOrderRule {
  ir::OpVersions op;
  ValueId (*evaluate)(Evaluator& evaluator, const ir::Primitive& primitive, ValueId body,
                      std::span<const ValueId> operands);
};

}  // namespace anfer::analysis
