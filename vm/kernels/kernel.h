#pragma once

#include <memory>
#include <span>

#include "ir/primitive.h"
#include "vm/tensor.h"

namespace anfer::vm {

// One operator with its attributes, ready to run. Thread-safe.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // An omitted input is null. `outputs` has Primitive::outputs elements, which may come to share
  // the elements of an input or an attribute. Checks types, shapes and indices itself, and throws
  // KernelError. Integers wrap on overflow; dividing them by 0 is an error.
  virtual void Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs) const = 0;
};

// Null if the operator, or the mode that its attributes choose, has no kernel. The primitive must
// outlive the kernel, and holds no deferred tensor.
std::unique_ptr<Kernel> PrepareKernel(const ir::Primitive& primitive);

}  // namespace anfer::vm
