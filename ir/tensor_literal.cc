#include "ir/tensor_literal.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "platform/compiler.h"

namespace anfer::ir {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T Read(std::string_view bytes, int64_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

double HalfToDouble(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f;
  const int fraction = bits & 0x3ff;
  double magnitude = std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0) magnitude = std::ldexp(fraction, -24);
  if (exponent == 0x1f) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

int64_t TensorLiteral::ElementCount() const { return CheckedElementCount(dims).value_or(0); }

int64_t TensorLiteral::IntegerAt(int64_t index) const {
  const int bits = BitWidth(dtype);
  if (bits == 64) return Read<int64_t>(bytes, index);
  uint64_t raw = 0;
  std::memcpy(&raw, bytes.data() + index * bits / 8, (bits + 7) / 8);
  raw = (raw >> (index * bits % 8)) << (64 - bits);
  if (dtype == DType::kBool) return raw != 0 ? 1 : 0;
  if (IsSignedInteger(dtype)) return static_cast<int64_t>(raw) >> (64 - bits);
  return static_cast<int64_t>(raw >> (64 - bits));
}

std::optional<double> TensorLiteral::FloatAt(int64_t index) const {
  switch (dtype) {
    case DType::kFloat64:
      return Read<double>(bytes, index);
    case DType::kFloat32:
      return Read<float>(bytes, index);
    case DType::kFloat16:
      return HalfToDouble(Read<uint16_t>(bytes, index));
    case DType::kBFloat16:
      return std::bit_cast<float>(uint32_t{Read<uint16_t>(bytes, index)} << 16);
    default:
      return std::nullopt;
  }
}

std::optional<int64_t> CheckedElementCount(std::span<const int64_t> dims) {
  int64_t count = 1;
  bool is_empty = false;
  bool overflows = false;
  for (const int64_t dim : dims) {
    if (dim < 0) return std::nullopt;
    is_empty |= dim == 0;
    overflows |= platform::MultiplyOverflows(count, dim, &count);
  }
  return overflows && !is_empty ? std::nullopt : std::optional(count);
}

}  // namespace anfer::ir
