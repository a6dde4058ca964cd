#pragma once

// NumPy's .npy and .npz files, for numbers and booleans. Failures throw ir::InputError.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/system.h"
#include "ir/tensor_literal.h"

namespace anfer::formats::numpy {

struct Array {
  // A view that lasts as long as this object.
  ir::TensorLiteral literal() const { return {dtype, dims, elements.bytes}; }

  ir::DType dtype = ir::DType::kUnknown;
  std::vector<int64_t> dims;
  io::Buffer elements;  // Little-endian and in row-major order, whatever the file has.
};

Array ReadNpy(const std::string& path);
std::map<std::string, Array> ReadNpz(const std::string& path);

struct NamedArray {
  std::string name;
  ir::TensorLiteral literal;  // Not deferred.
};

// The file appears whole or not at all. Of arrays with one name, the first is written.
void WriteNpz(const std::string& path, std::span<const NamedArray> arrays);

}  // namespace anfer::formats::numpy
