#pragma once

#include <string>
#include <string_view>

#include "ir/hash_tables.h"
#include "ir/module.h"

namespace anfer::formats::onnx {

struct NamedTensor {
  std::string_view name;
  ir::TensorLiteral literal;
};

// Turns TensorProtos into literals without touching their weights. Elements in the plain layout are
// viewed where they lie and few others are decoded. The rest are deferred, with the message itself
// as their handle, and this object loads them on demand.
class Tensors final : public ir::TensorLoader {
 public:
  // `path` is the file's name for messages, and `data_path` the one beside which external data lie.
  Tensors(std::string path, std::string data_path);

  NamedTensor Read(std::string_view message, ir::Module& module);
  // A SparseTensorProto, as the dense tensor that it stands for.
  NamedTensor ReadSparse(std::string_view message, ir::Module& module);

  bool saw_external() const { return saw_external_; }

  std::string Load(const ir::TensorLiteral& deferred) const override;
  std::optional<ir::OwnedBytes> Map(const ir::TensorLiteral& deferred) const override;

 private:
  std::string LoadDense(std::string_view message) const;
  std::string LoadSparse(const ir::TensorLiteral& deferred) const;

  std::string path_;
  std::string data_path_;
  ir::HashSet<const char*> sparse_;
  bool saw_external_ = false;
};

}  // namespace anfer::formats::onnx
