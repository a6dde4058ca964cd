#pragma once

// Walks over strided memory. Tensors need them too, so they are no part of the kernels.

#include <absl/functional/function_ref.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "vm/tensor.h"

namespace anfer::vm {

// Steps to the next position in row-major order; false after the last.
bool Advance(Dims& position, const Dims& dims);

// `length` consecutive positions of a walk, and where they lie in each of two operands.
struct Stretch {
  int64_t position;
  int64_t length;
  std::array<int64_t, 2> start;
  std::array<int64_t, 2> step;
};
// Visits all positions of `dims` in row-major order, in runs that are as long as the strides allow.
void Walk(const Dims& dims, const Dims& first_strides, const Dims& second_strides,
          absl::FunctionRef<void(const Stretch&)> visit);

// Copies `length` elements of `width` bytes. Steps count elements.
void CopyRun(std::byte* out, int64_t out_step, const std::byte* in, int64_t in_step, int64_t length,
             int64_t width);
// Copies strided elements, of at least a byte each, into a dense tensor.
Tensor DenseCopy(ir::DType dtype, const std::byte* first, Dims dims, const Dims& strides);

}  // namespace anfer::vm
