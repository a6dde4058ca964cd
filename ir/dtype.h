#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace anfer::ir {

// Element types, numbered as in ONNX's TensorProto.DataType.
enum class DType : uint8_t {
  kUnknown = 0,
  kFloat32 = 1,
  kUInt8 = 2,
  kInt8 = 3,
  kUInt16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUInt32 = 12,
  kUInt64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBFloat16 = 16,
  kFloat8E4M3FN = 17,
  kFloat8E4M3FNUZ = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2FNUZ = 20,
  kUInt4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUInt2 = 25,
  kInt2 = 26,
  kFloat6E2M3 = 27,
  kFloat6E3M2 = 28,
};
inline constexpr int kDTypeCount = 29;

std::optional<DType> DTypeFromCode(int64_t onnx_code);

// "float32", as NumPy and the JSON report spell it.
std::string_view LongName(DType dtype);
// "f32", as the text format spells it.
std::string_view ShortName(DType dtype);
// Accepts both of those, and ONNX's "float" and "double".
std::optional<DType> ParseDType(std::string_view name);

// 0 for strings and unknown types.
int BitWidth(DType dtype);
bool IsSignedInteger(DType dtype);
bool IsUnsignedInteger(DType dtype);
bool IsInteger(DType dtype);
bool IsFloat(DType dtype);
// Whether a scalar can have it.
constexpr bool HasScalarForm(DType dtype) {
  return dtype == DType::kBool || dtype == DType::kInt64 || dtype == DType::kFloat64;
}

// The values that an integer or boolean type holds, cut to those of int64.
struct IntegerLimits {
  int64_t lowest;
  int64_t highest;
};
IntegerLimits LimitsOf(DType dtype);

// Scalars are weak, as Python's numbers are in NumPy 2: beside a tensor, a scalar takes the
// tensor's type unless it is of a higher kind (bool < integer < float).
DType PromoteWeak(DType strong, DType weak);

}  // namespace anfer::ir
