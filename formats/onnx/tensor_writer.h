#pragma once

#include <string>
#include <string_view>

#include "formats/onnx/attribute_type.h"
#include "formats/onnx/rope.h"
#include "ir/module.h"

namespace anfer::formats::onnx {

// Where a written model's weights go.
struct DataPlacement {
  std::string source_path;  // Of the model that was read, beside which its external data lie.
  // The name, beside the new model, of the file for moved tensors. Without one nothing moves.
  std::string file;
  bool moves_external = false;  // Otherwise external tensors stay where they are.
  bool moves_large = false;     // For a model that would pass protobuf's 2 GiB.
};

// Encodes TensorProtos and attributes, and collects the data file.
class TensorWriter {
 public:
  TensorWriter(const ir::Module& module, const DataPlacement& placement)
      : module_(module), placement_(placement) {}

  // `original` is the message that the tensor was read from, if any; its other fields are kept.
  Rope Tensor(const ir::TensorLiteral& tensor, std::string_view name,
              std::string_view original = {});
  Rope Attribute(const ir::Attribute& attribute);
  // Whether the SparseTensorProto has external data that cannot stay where they are.
  bool MovesPartOf(std::string_view sparse) const;
  Rope TakeData() { return std::move(data_); }

 private:
  void Move(std::string_view bytes, std::shared_ptr<const void> owner, Rope& message);

  const ir::Module& module_;
  const DataPlacement& placement_;
  Rope data_;
  size_t data_size_ = 0;
};

// The start of an AttributeProto.
Rope AttributeHeader(std::string_view name, AttributeType type);

}  // namespace anfer::formats::onnx
