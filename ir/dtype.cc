#include "ir/dtype.h"

#include <array>

namespace anfer::ir {
namespace {

enum class Family : uint8_t { kOther, kBool, kSigned, kUnsigned, kFloat };

struct Row {
  std::string_view long_name;
  std::string_view short_name;
  int bits;
  Family family;
};

constexpr std::array<Row, kDTypeCount> kRows = {{
    {"unknown", "unknown", 0, Family::kOther},
    {"float32", "f32", 32, Family::kFloat},
    {"uint8", "u8", 8, Family::kUnsigned},
    {"int8", "i8", 8, Family::kSigned},
    {"uint16", "u16", 16, Family::kUnsigned},
    {"int16", "i16", 16, Family::kSigned},
    {"int32", "i32", 32, Family::kSigned},
    {"int64", "i64", 64, Family::kSigned},
    {"string", "string", 0, Family::kOther},
    {"bool", "bool", 8, Family::kBool},
    {"float16", "f16", 16, Family::kFloat},
    {"float64", "f64", 64, Family::kFloat},
    {"uint32", "u32", 32, Family::kUnsigned},
    {"uint64", "u64", 64, Family::kUnsigned},
    {"complex64", "c64", 64, Family::kOther},
    {"complex128", "c128", 128, Family::kOther},
    {"bfloat16", "bf16", 16, Family::kFloat},
    {"float8e4m3fn", "f8e4m3fn", 8, Family::kFloat},
    {"float8e4m3fnuz", "f8e4m3fnuz", 8, Family::kFloat},
    {"float8e5m2", "f8e5m2", 8, Family::kFloat},
    {"float8e5m2fnuz", "f8e5m2fnuz", 8, Family::kFloat},
    {"uint4", "u4", 4, Family::kUnsigned},
    {"int4", "i4", 4, Family::kSigned},
    {"float4e2m1", "f4e2m1", 4, Family::kFloat},
    {"float8e8m0", "f8e8m0", 8, Family::kFloat},
    {"uint2", "u2", 2, Family::kUnsigned},
    {"int2", "i2", 2, Family::kSigned},
    {"float6e2m3", "f6e2m3", 6, Family::kFloat},
    {"float6e3m2", "f6e3m2", 6, Family::kFloat},
}};

const Row& RowOf(DType dtype) { return kRows[static_cast<size_t>(dtype)]; }

int PromotionRank(DType dtype) {
  if (dtype == DType::kBool) return 0;
  return IsInteger(dtype) ? 1 : 2;
}

}  // namespace

std::optional<DType> DTypeFromCode(int64_t onnx_code) {
  if (onnx_code < 0 || onnx_code >= kDTypeCount) return std::nullopt;
  return static_cast<DType>(onnx_code);
}

std::string_view LongName(DType dtype) { return RowOf(dtype).long_name; }
std::string_view ShortName(DType dtype) { return RowOf(dtype).short_name; }

std::optional<DType> ParseDType(std::string_view name) {
  if (name == "float") return DType::kFloat32;
  if (name == "double") return DType::kFloat64;
  for (size_t code = 0; code < kRows.size(); ++code) {
    if (name == kRows[code].long_name || name == kRows[code].short_name) {
      return static_cast<DType>(code);
    }
  }
  return std::nullopt;
}

int BitWidth(DType dtype) { return RowOf(dtype).bits; }
bool IsSignedInteger(DType dtype) { return RowOf(dtype).family == Family::kSigned; }
bool IsUnsignedInteger(DType dtype) { return RowOf(dtype).family == Family::kUnsigned; }
bool IsInteger(DType dtype) { return IsSignedInteger(dtype) || IsUnsignedInteger(dtype); }
bool IsFloat(DType dtype) { return RowOf(dtype).family == Family::kFloat; }

IntegerLimits LimitsOf(DType dtype) {
  if (dtype == DType::kBool) return {0, 1};
  const int bits = BitWidth(dtype);
  if (IsUnsignedInteger(dtype)) return {0, bits == 64 ? INT64_MAX : (int64_t{1} << bits) - 1};
  if (!IsSignedInteger(dtype) || bits == 64) return {INT64_MIN, INT64_MAX};
  return {-(int64_t{1} << (bits - 1)), (int64_t{1} << (bits - 1)) - 1};
}

DType PromoteWeak(DType strong, DType weak) {
  return PromotionRank(weak) > PromotionRank(strong) ? weak : strong;
}

}  // namespace anfer::ir
