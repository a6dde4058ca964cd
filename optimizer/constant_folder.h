#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/primitive.h"
#include "ir/tensor_literal.h"

namespace anfer::optimizer {

// Computes operators on constants. The VM's kernels implement it.
class ConstantFolder {
 public:
  struct Result {
    std::vector<ir::TensorLiteral> outputs;
    std::shared_ptr<const void> owner;  // Of all that they point to.
  };
  struct Demands {
    int64_t max_bytes;  // In use at once.
    bool may_round;     // Otherwise floats must be those of every runtime, to the last bit.
  };

  virtual ~ConstantFolder() = default;
  // Whether it does for any operands.
  virtual bool Folds(const ir::Primitive& primitive) const = 0;
  // An omitted input is null, and none is deferred. Nothing if the demands cannot be met, or if a
  // runtime might give another result.
  virtual std::optional<Result> Fold(const ir::Primitive& primitive,
                                     std::span<const ir::TensorLiteral* const> inputs,
                                     const Demands& demands) const = 0;
};

}  // namespace anfer::optimizer
