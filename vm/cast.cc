// vm::Cast. Every type is read into, or written from, one of four wide types.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "vm/tensor.h"

namespace anfer::vm {
namespace {

using ir::DType;

// Rounds to the nearest number with these bits of exponent and fraction, ties to even.
template <int kExponent, int kFraction>
uint16_t RoundToSixteenBits(double value) {
  constexpr int kInfinity = ((1 << kExponent) - 1) << kFraction;
  constexpr int kLeastExponent = 2 - (1 << (kExponent - 1));
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | kInfinity | 1 << (kFraction - 1);
  if (std::isinf(value)) return sign | kInfinity;
  const int exponent = value == 0 ? kLeastExponent : std::max(std::ilogb(value), kLeastExponent);
  // The leading bit, or a carry out of the fraction, adds itself to the exponent.
  const int bits =
      ((exponent - kLeastExponent) << kFraction) +
      static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), kFraction - exponent)));
  return sign | std::min(bits, kInfinity);
}

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // C++ leaves the other cases undefined; this is what x86 gives.
    if (std::is_same_v<To, uint64_t> && value >= 0 && value < 0x1p64) return static_cast<To>(value);
    return static_cast<To>(value >= -0x1p63 && value < 0x1p63 ? static_cast<int64_t>(value)
                                                              : INT64_MIN);
  } else {
    return static_cast<To>(value);
  }
}

template <typename To, typename Element>
Tensor Generate(const Tensor& like, DType dtype, Element element) {
  Tensor result = Tensor::Uninitialized(dtype, like.dims());
  To* out = result.mutable_data<To>();
  for (int64_t i = 0, count = like.count(); i < count; ++i) out[i] = element(i);
  return result;
}

template <typename To, typename From>
Tensor ConvertAll(const Tensor& tensor, DType dtype) {
  return Generate<To>(tensor, dtype,
                      [in = tensor.data<From>()](int64_t i) { return Convert<To>(in[i]); });
}

[[noreturn]] void Refuse(DType dtype) {
  throw KernelError(fmt::format("cannot compute with elements of type {}", ir::LongName(dtype)));
}

Tensor Pack(const Tensor& integers, DType dtype) {
  Tensor result = Tensor::Zeros(dtype, integers.dims());
  const int bits = ir::BitWidth(dtype);
  for (int64_t i = 0; i < result.count(); ++i) {
    result.mutable_data<uint8_t>()[i * bits / 8] |=
        (integers.data<uint64_t>()[i] & ((1U << bits) - 1)) << (i * bits % 8);
  }
  return result;
}

template <typename From>
Tensor FromWide(const Tensor& tensor, DType dtype) {
  const From* in = tensor.data<From>();
  switch (dtype) {
    case DType::kBool:
      return Generate<uint8_t>(tensor, dtype, [in](int64_t i) { return in[i] != 0; });
    case DType::kFloat16:
      return Generate<uint16_t>(tensor, dtype,
                                [in](int64_t i) { return RoundToSixteenBits<5, 10>(in[i]); });
    case DType::kBFloat16:
      return Generate<uint16_t>(tensor, dtype,
                                [in](int64_t i) { return RoundToSixteenBits<8, 7>(in[i]); });
    case DType::kFloat32:
      return ConvertAll<float, From>(tensor, dtype);
    case DType::kFloat64:
      return ConvertAll<double, From>(tensor, dtype);
    default:
      if (!ir::IsInteger(dtype)) Refuse(dtype);
  }
  switch (ir::BitWidth(dtype)) {
    case 8:
      return ConvertAll<uint8_t, From>(tensor, dtype);
    case 16:
      return ConvertAll<uint16_t, From>(tensor, dtype);
    case 32:
      return ConvertAll<uint32_t, From>(tensor, dtype);
    case 64:
      return ConvertAll<uint64_t, From>(tensor, dtype);
    default:
      return Pack(ConvertAll<uint64_t, From>(tensor, DType::kUInt64), dtype);
  }
}

}  // namespace

Tensor Cast(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const ir::TensorLiteral literal = tensor.literal();
  switch (tensor.dtype()) {
    case DType::kFloat32:
      return FromWide<float>(tensor, dtype);
    case DType::kFloat64:
      return FromWide<double>(tensor, dtype);
    case DType::kInt64:
      return FromWide<int64_t>(tensor, dtype);
    case DType::kUInt64:
      return FromWide<uint64_t>(tensor, dtype);
    case DType::kInt32:
      return Cast(ConvertAll<int64_t, int32_t>(tensor, DType::kInt64), dtype);
    case DType::kBool:
      return Cast(
          Generate<int64_t>(tensor, DType::kInt64,
                            [in = tensor.data<uint8_t>()](int64_t i) { return in[i] != 0; }),
          dtype);
    case DType::kFloat16:
    case DType::kBFloat16:
      return Cast(
          Generate<float>(tensor, DType::kFloat32, [&](int64_t i) { return *literal.FloatAt(i); }),
          dtype);
    default:
      if (!ir::IsInteger(tensor.dtype())) Refuse(tensor.dtype());
      return Cast(
          Generate<int64_t>(tensor, DType::kInt64, [&](int64_t i) { return literal.IntegerAt(i); }),
          dtype);
  }
}

}  // namespace anfer::vm
