#pragma once

// Operations on whole tensors, from which the larger operators are composed. They check their
// operands as kernels do.

#include <span>

#include "vm/kernels/elements.h"

namespace anfer::vm::kernels {

// unary.cc
Tensor Sqrt(const Tensor& x);
Tensor Tanh(const Tensor& x);
Tensor Round(const Tensor& x);

// binary.cc. Operands have one type, and broadcast.
Tensor Add(const Tensor& a, const Tensor& b);
Tensor Sub(const Tensor& a, const Tensor& b);
Tensor Mul(const Tensor& a, const Tensor& b);
Tensor Div(const Tensor& a, const Tensor& b);
Tensor Min(const Tensor& a, const Tensor& b);
Tensor Max(const Tensor& a, const Tensor& b);
Tensor Less(const Tensor& a, const Tensor& b);
Tensor Where(const Tensor& condition, const Tensor& a, const Tensor& b);
inline Tensor ScalarLike(const Tensor& like, double value) {
  return Tensor::OfReal(value, like.dtype());
}

// reductions.cc. Axes are distinct and not negative, and stay as axes of size 1.
Tensor ReduceSum(const Tensor& x, const Dims& axes);
Tensor ReduceMean(const Tensor& x, const Dims& axes);
Tensor ReduceMin(const Tensor& x, const Dims& axes);
Tensor ReduceMax(const Tensor& x, const Dims& axes);
Tensor Softmax(const Tensor& x, int64_t axis);

// layout.cc
// The tensor of `dims` whose element at a position lies at `start` plus its product with `strides`.
Tensor Strided(const Tensor& x, Dims dims, const Dims& strides, int64_t start = 0);
// These two take strided tensors too, and give views.
Tensor SliceView(const Call& call);
Tensor TransposeView(const Call& call);
// The sizes that these operators give.
Dims ReshapedDims(const Call& call);
Dims SqueezedDims(const Call& call);
Dims UnsqueezedDims(const Call& call);
Tensor Transpose(const Tensor& x, const Dims& permutation);
Tensor SwapAxes(const Tensor& x, int64_t a, int64_t b);
Tensor Expand(const Tensor& x, const Dims& dims);
Tensor Slice(const Tensor& x, int64_t axis, int64_t start, int64_t length);
Tensor Concat(std::span<const Tensor> parts, int64_t axis);
inline Tensor Concat(const Tensor& a, const Tensor& b, int64_t axis) {
  return Concat({{a, b}}, axis);
}

// generators.cc
// The int64 vector from `start` up to `start + count`.
Tensor Iota(int64_t start, int64_t count);

// indexing.cc
Tensor Gather(const Tensor& x, const Tensor& indices, int64_t axis);
Tensor GatherElements(const Tensor& x, const Tensor& indices, int64_t axis);

// matrix.cc
Tensor MatMul(const Tensor& a, const Tensor& b);

// linear_algebra.cc. They take float64, and give no tensor where the factorization breaks down.
// The lower factor of a symmetric matrix, from its lower triangle.
Tensor Cholesky(const Tensor& a);
// x[n, k] with a[n, n] times x equal to b. Complex numbers have a last axis for their two parts.
Tensor Solve(const Tensor& a, const Tensor& b);

// normalization.cc
// Over the axes from `first` on: (x - mean) / sqrt(variance + epsilon), in the wide type.
struct Standardized {
  Tensor value;
  Tensor mean;
  Tensor inverse_deviation;
};
Standardized Standardize(const Tensor& x, int64_t first, double epsilon);

}  // namespace anfer::vm::kernels
