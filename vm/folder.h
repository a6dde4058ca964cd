#pragma once

#include "optimizer/constant_folder.h"

namespace anfer::vm {

// Folds with the native kernels, where they are listed as agreeing with other runtimes.
class KernelFolder final : public optimizer::ConstantFolder {
 public:
  bool Folds(const ir::Primitive& primitive) const override;
  std::optional<Result> Fold(const ir::Primitive& primitive,
                             std::span<const ir::TensorLiteral* const> inputs,
                             const Demands& demands) const override;
};

}  // namespace anfer::vm
