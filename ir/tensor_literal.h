#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/dtype.h"

namespace anfer::ir {

// A constant tensor. It owns nothing: its views point into the module or the mapped file.
struct TensorLiteral {
  DType dtype = DType::kUnknown;
  std::span<const int64_t> dims;
  // Elements laid out as in ONNX's raw_data, unaligned. Each string is a 32-bit little-endian
  // length and then its bytes. If `deferred`, this is only a handle for the module's TensorLoader.
  std::string_view bytes;
  bool deferred = false;

  // Readers refuse dims whose product overflows.
  int64_t ElementCount() const;
  // Element `index` of an integer or boolean tensor that is not deferred. uint64 wraps.
  int64_t IntegerAt(int64_t index) const;
  // Element `index` of a tensor that is not deferred, for 16-, 32- and 64-bit floats.
  std::optional<double> FloatAt(int64_t index) const;
};

// Bytes, and what keeps them alive if the module does not.
struct OwnedBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// Fetches the tensors that a reader left where they were: external or in another encoding.
class TensorLoader {
 public:
  virtual ~TensorLoader() = default;
  // The tensor's elements in the plain layout. Thread-safe. Throws InputError.
  virtual std::string Load(const TensorLiteral& deferred) const = 0;
  // The same without a copy, if a file holds them in that layout.
  virtual std::optional<OwnedBytes> Map(const TensorLiteral& deferred) const = 0;
};

// The product of `dims`, unless one is negative or it overflows.
std::optional<int64_t> CheckedElementCount(std::span<const int64_t> dims);

}  // namespace anfer::ir
