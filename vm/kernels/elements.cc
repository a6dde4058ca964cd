#include "vm/kernels/elements.h"

#include <algorithm>
#include <numeric>

#include "platform/compiler.h"

namespace anfer::vm::kernels {
namespace {

std::string Spell(const Dims& dims) {
  std::string text;
  for (const int64_t dim : dims) text += fmt::format("{}{}", text.empty() ? "" : ", ", dim);
  return "[" + text + "]";
}

const Tensor& Single(const Tensor& tensor) {
  if (tensor.count() != 1) Fail("expected one element, and got {}", tensor.TypeText());
  return tensor;
}

}  // namespace

DType WideType(DType dtype) {
  if (dtype == DType::kFloat64 || dtype == DType::kUInt64) return dtype;
  return ir::IsFloat(dtype) ? DType::kFloat32 : DType::kInt64;
}

int64_t WidthOf(const Tensor& tensor) {
  const int bits = ir::BitWidth(tensor.dtype());
  if (bits < 8) Fail("cannot move the packed elements of {}", tensor.TypeText());
  return bits / 8;
}

void CheckSameType(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype()) Fail("the types of {} and {} differ", a.TypeText(), b.TypeText());
}

Dims IntegersOf(const Tensor& tensor) {
  if (ir::IsFloat(tensor.dtype())) Fail("expected integers, and got {}", tensor.TypeText());
  const Tensor wide = Cast(tensor, DType::kInt64);
  return {wide.data<int64_t>(), wide.data<int64_t>() + wide.count()};
}

int64_t IntegerOf(const Tensor& tensor) {
  return *Cast(Single(tensor), DType::kInt64).data<int64_t>();
}

double RealOf(const Tensor& tensor) {
  return *Cast(Single(tensor), DType::kFloat64).data<double>();
}

int64_t Modest(int64_t value, int64_t lowest, std::string_view what) {
  if (value < std::max<int64_t>(lowest, INT32_MIN) || value > INT32_MAX) {
    Fail("{} cannot be {}", what, value);
  }
  return value;
}

int64_t SizeSum(int64_t a, int64_t b) {
  if (platform::AddOverflows(a, b, &a)) FailWith("a size overflows", "overflow");
  return a;
}

int64_t SizeProduct(int64_t a, int64_t b) {
  if (platform::MultiplyOverflows(a, b, &a)) FailWith("a size overflows", "overflow");
  return a;
}

int64_t Axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) Fail("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Dims Axes(const Dims& axes, int64_t rank) {
  Dims result;
  Dims seen(rank);
  for (const int64_t axis : axes) {
    result.push_back(Axis(axis, rank));
    if (seen[result.back()]++ > 0) Fail("axis {} is repeated", axis);
  }
  return result;
}

Dims AxisRange(int64_t first, int64_t end) {
  Dims axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Dims Part(const Dims& dims, int64_t first, int64_t end) {
  return {dims.begin() + first, dims.begin() + end};
}

Dims Joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

int64_t Product(const Dims& dims, int64_t first, int64_t end) {
  return std::accumulate(dims.begin() + first, dims.begin() + end, int64_t{1}, SizeProduct);
}

Dims StridesOf(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis-- > 1;) {
    strides[axis - 1] = SizeProduct(strides[axis], dims[axis]);
  }
  return strides;
}

Dims BroadcastDims(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return BroadcastDims(b, a);
  Dims dims = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& dim = dims[a.size() - b.size() + i];
    if (dim == 1) dim = b[i];
    if (b[i] != 1 && b[i] != dim) Fail("{} and {} do not broadcast", Spell(a), Spell(b));
  }
  return dims;
}

Dims BroadcastStrides(const Dims& dims, const Dims& target) {
  if (BroadcastDims(dims, target) != target) {
    Fail("{} does not broadcast to {}", Spell(dims), Spell(target));
  }
  Dims strides = StridesOf(dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) strides[axis] = 0;
  }
  return Joined(Dims(target.size() - dims.size(), 0), strides);
}

}  // namespace anfer::vm::kernels
