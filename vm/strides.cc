#include "vm/strides.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace anfer::vm {
namespace {

template <int64_t kWidth>
void CopyEach(std::byte* out, int64_t out_step, const std::byte* in, int64_t in_step,
              int64_t length) {
  if (out_step == 1 && in_step == 0) {
    // Whole blocks become vector stores.
    std::byte block[64];
    constexpr int64_t kCount = sizeof block / kWidth;
    for (int64_t i = 0; i < kCount; ++i) std::memcpy(block + i * kWidth, in, kWidth);
    for (; length >= kCount; length -= kCount, out += sizeof block)
      std::memcpy(out, block, sizeof block);
  }
  for (int64_t i = 0; i < length; ++i)
    std::memmove(out + i * out_step * kWidth, in + i * in_step * kWidth, kWidth);
}

}  // namespace

bool Advance(Dims& position, const Dims& dims) {
  for (size_t axis = position.size(); axis-- > 0; position[axis] = 0) {
    if (++position[axis] < dims[axis]) return true;
  }
  return false;
}

void Walk(const Dims& dims, const Dims& first_strides, const Dims& second_strides,
          absl::FunctionRef<void(const Stretch&)> visit) {
  if (std::find(dims.begin(), dims.end(), 0) != dims.end()) return;
  // Neighbouring axes merge where both operands run on across their boundary.
  Dims extents = {1};
  std::array<Dims, 2> strides = {Dims{0}, Dims{0}};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (extents.back() != 1 && (strides[0].back() != first_strides[axis] * dims[axis] ||
                                strides[1].back() != second_strides[axis] * dims[axis])) {
      extents.push_back(1);
      for (Dims& each : strides) each.push_back(0);
    }
    extents.back() *= dims[axis];
    strides[0].back() = first_strides[axis];
    strides[1].back() = second_strides[axis];
  }
  Stretch run{0, extents.back(), {}, {strides[0].back(), strides[1].back()}};
  Dims position(extents.size() - 1);
  do {
    for (size_t k = 0; k < 2; ++k) {
      run.start[k] =
          std::inner_product(position.begin(), position.end(), strides[k].begin(), int64_t{0});
    }
    visit(run);
    run.position += run.length;
  } while (Advance(position, extents));
}

void CopyRun(std::byte* out, int64_t out_step, const std::byte* in, int64_t in_step, int64_t length,
             int64_t width) {
  if (out_step == 1 && in_step == 1) {
    std::memmove(out, in, length * width);
    return;
  }
  const auto copy_each = width == 8   ? CopyEach<8>
                         : width == 4 ? CopyEach<4>
                         : width == 2 ? CopyEach<2>
                         : width == 1 ? CopyEach<1>
                                      : CopyEach<16>;
  copy_each(out, out_step, in, in_step, length);
}

Tensor DenseCopy(ir::DType dtype, const std::byte* first, Dims dims, const Dims& strides) {
  Tensor result = Tensor::Uninitialized(dtype, std::move(dims));
  const int64_t width = ir::BitWidth(dtype) / 8;
  Walk(result.dims(), strides, strides, [&](const Stretch& run) {
    CopyRun(result.mutable_data() + run.position * width, 1, first + run.start[0] * width,
            run.step[0], run.length, width);
  });
  return result;
}

}  // namespace anfer::vm
