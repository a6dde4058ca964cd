#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "anfer/export.h"

namespace anfer {

// Numbered as in ONNX's TensorProto.DataType.
enum class DType : int {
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

// "float32". The view is of a static string that ends in a null.
ANFER_API std::string_view NameOf(DType dtype);
// 0 for strings and unknown types.
ANFER_API int BitWidth(DType dtype);

// The length of one axis: a number, a formula such as "2*n + 1", or unknown.
class Size {
 public:
  Size() = default;
  Size(int64_t number) : number_(number), text_(std::to_string(number)) {}
  Size(int number) : Size(int64_t{number}) {}
  Size(std::string formula) : text_(std::move(formula)) {}
  Size(const char* formula) : text_(formula) {}
  // A name that is never read as a formula, whatever characters it holds.
  static Size Named(std::string name) {
    Size size(std::move(name));
    size.is_name_ = true;
    return size;
  }

  bool is_name() const { return is_name_; }  // Whether it was made by Named.
  bool known() const { return !text_.empty(); }
  const std::optional<int64_t>& number() const { return number_; }
  // The formula or the number's digits; empty if unknown.
  const std::string& text() const { return text_; }

  // Of the spelling. Sizes::ProvablyEqual compares what they mean.
  friend bool operator==(const Size& a, const Size& b) {
    return a.number_ == b.number_ && a.text_ == b.text_;
  }

 private:
  std::optional<int64_t> number_;
  std::string text_;
  bool is_name_ = false;
};

// These only spell the formula, which is unknown if an operand is. Division rounds down.
ANFER_API Size operator+(const Size& a, const Size& b);
ANFER_API Size operator-(const Size& a, const Size& b);
ANFER_API Size operator*(const Size& a, const Size& b);
ANFER_API Size operator/(const Size& a, const Size& b);
ANFER_API Size operator%(const Size& a, const Size& b);

struct ANFER_API Type {
  enum class Kind : int {
    kUnknown,
    kScalar,  // A number as in Python. ONNX has only tensors of rank 0.
    kTensor,
    kSparseTensor,
    kTuple,      // Of `items`.
    kSequence,   // Of any number of items[0].
    kOptional,   // items[0] or nothing.
    kMap,        // From `dtype` to items[0].
    kReference,  // To items[0].
  };

  static Type Tensor(DType dtype, std::vector<Size> shape) {
    return {Kind::kTensor, dtype, std::move(shape), {}};
  }
  // Reads "float32[batch, 3, 2*h]", or any other type of the text format.
  static Type Parse(std::string_view text);
  std::string ToString() const;

  friend bool operator==(const Type&, const Type&) = default;

  Kind kind = Kind::kUnknown;
  DType dtype = DType::kUnknown;
  std::optional<std::vector<Size>> shape;  // Nothing if the rank is unknown.
  std::vector<Type> items;
};

}  // namespace anfer
