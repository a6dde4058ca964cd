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

  virtual ~ConstantFolder() = default;
  // An omitted input is null, and none is deferred. Nothing if there is no kernel, if it fails, or
  // if it needs more than `max_bytes` at once.
  virtual std::optional<Result> Fold(const ir::Primitive& primitive,
                                     std::span<const ir::TensorLiteral* const> inputs,
                                     int64_t max_bytes) const = 0;
};

}  // namespace anfer::optimizer
