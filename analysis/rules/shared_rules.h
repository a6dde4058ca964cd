#pragma once

// Parts of rules that several families use.

#include <span>

#include "analysis/rules/op_context.h"

namespace anfer::analysis {

inline constexpr Failure kInnerDimsDiffer = {
    "inner-dims", "cannot multiply: left has {} columns, right has {} rows"};

inline constexpr Failure kOneEach = {"operand-length", "expected {} numbers, not {}"};

inline void InferSameShape(OpContext& op) { op.ReturnLike(0); }

inline Shape AllButLast(const Shape& shape) {
  return Part(shape, 0, static_cast<int>(shape.size()) - 1);
}

// Returns the tensors put end to end.
void ReturnConcatenated(OpContext& op, std::span<const Tensor* const> parts, int64_t axis);

// The given axes, normalised, or all if none is given.
AxisList AxesOrAll(OpContext& op, std::span<const int64_t> given, int rank);

// As numpy.matmul.
Shape MatrixProductShape(OpContext& op, const Shape& a, const Shape& b);

// Requires indices of this extent to lie in [-size, size), unless `visited` is empty.
void RequireIndicesWithin(OpContext& op, const Extent& extent, Size size, const Shape& visited);

}  // namespace anfer::analysis
