#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/system.h"
#include "ir/tensor_literal.h"

namespace anfer::formats::onnx {

// Where a TensorProto says that its elements are.
struct ExternalLocation {
  static ExternalLocation Of(std::string_view tensor);

  std::string_view path;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

// Maps the `expected` bytes of a tensor that lies beside the model at `model_path`, as it was
// given. The file must resolve to a place within the folder of that path, or of the file that it
// resolves to: download caches link both into a folder of blobs. Without them, the location's
// length holds, or else the file's end. Throws ir::InputError.
io::Buffer MapExternal(const std::string& model_path, const ExternalLocation& location,
                       std::optional<uint64_t> expected);

// Likewise of a deferred tensor. Nothing unless it is dense and external, and the model has a path.
std::optional<io::Buffer> MapIfExternal(const std::string& model_path,
                                        const ir::TensorLiteral& deferred);

// Every file that a tensor anywhere in the ModelProto names, beside the model at `model_path`.
std::vector<std::string> ExternalFiles(std::string_view model, const std::string& model_path);

}  // namespace anfer::formats::onnx
