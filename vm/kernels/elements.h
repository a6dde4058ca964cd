#pragma once

// Element types, sizes and axes.
//
// Arithmetic is done in one of four wide types, to which operands are cast and from which results
// are cast back. That keeps each kernel to one template with at most four instances.

#include <cmath>
#include <cstdint>
#include <span>

#include "vm/kernels/call.h"
#include "vm/strides.h"

namespace anfer::vm::kernels {

// float32, float64, int64 or uint64.
DType WideType(DType dtype);
inline Tensor Widened(const Tensor& tensor) { return Cast(tensor, WideType(tensor.dtype())); }

// Calls `body` with a zero of the C++ type for float32 or float64.
template <typename Body>
auto WithReal(DType wide, Body body) {
  if (wide == DType::kFloat32) return body(float{});
  if (wide != DType::kFloat64) Fail("needs floating-point numbers");
  return body(double{});
}

// Likewise for any wide type.
template <typename Body>
auto WithWide(DType wide, Body body) {
  if (wide == DType::kInt64) return body(int64_t{});
  if (wide == DType::kUInt64) return body(uint64_t{});
  return WithReal(wide, body);
}

// These wrap for integers.
template <typename T>
T Plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) return static_cast<uint64_t>(a) + static_cast<uint64_t>(b);
  return a + b;
}
template <typename T>
T Minus(T a, T b) {
  if constexpr (std::is_integral_v<T>) return static_cast<uint64_t>(a) - static_cast<uint64_t>(b);
  return a - b;
}
template <typename T>
T Times(T a, T b) {
  if constexpr (std::is_integral_v<T>) return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
  return a * b;
}
// These give NaN if an operand is.
template <typename T>
T Greatest(T a, T b) {
  return a < b || std::isnan(b) ? b : a;
}
template <typename T>
T Least(T a, T b) {
  return b < a || std::isnan(b) ? b : a;
}

// The bytes of one element. Fails for types narrower than a byte.
int64_t WidthOf(const Tensor& tensor);
void CheckSameType(const Tensor& a, const Tensor& b);
Dims IntegersOf(const Tensor& tensor);
// Of a tensor with one element.
int64_t IntegerOf(const Tensor& tensor);
double RealOf(const Tensor& tensor);

// A size, stride or padding, small enough for sums and products of two to fit.
int64_t Modest(int64_t value, int64_t lowest, std::string_view what);
// Sums and products of sizes, which fail where they overflow.
int64_t SizeSum(int64_t a, int64_t b);
int64_t SizeProduct(int64_t a, int64_t b);

// An axis or index in [-extent, extent), counted from the front.
int64_t Axis(int64_t axis, int64_t rank);
inline int64_t Index(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) FailAtIndex(index, extent);
  return index < 0 ? index + extent : index;
}
// Fails if one is repeated.
Dims Axes(const Dims& axes, int64_t rank);
// The axes from `first` up to `end`.
Dims AxisRange(int64_t first, int64_t end);

Dims Part(const Dims& dims, int64_t first, int64_t end);
Dims Joined(Dims front, const Dims& back);
int64_t Product(const Dims& dims, int64_t first, int64_t end);
Dims StridesOf(const Dims& dims);
Dims BroadcastDims(const Dims& a, const Dims& b);
// The strides that read a tensor of `dims` as one of `target`. Fails unless it broadcasts to that.
Dims BroadcastStrides(const Dims& dims, const Dims& target);

}  // namespace anfer::vm::kernels
