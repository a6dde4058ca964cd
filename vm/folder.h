#pragma once

#include "optimizer/simplify/constant_folder.h"

namespace anfer::vm {

// Folds with the native kernels.
class KernelFolder final : public optimizer::ConstantFolder {
 public:
  std::optional<Result> Fold(const ir::Primitive& primitive,
                             std::span<const ir::TensorLiteral* const> inputs,
                             int64_t max_bytes) const override;
};

}  // namespace anfer::vm
