#include "vm/folder.h"

#include <deque>

#include "vm/kernels/kernel.h"

namespace anfer::vm {

std::optional<KernelFolder::Result> KernelFolder::Fold(
    const ir::Primitive& primitive, std::span<const ir::TensorLiteral* const> inputs,
    int64_t max_bytes) const {
  try {
    const std::unique_ptr<Kernel> kernel = PrepareKernel(primitive);
    if (kernel == nullptr) return std::nullopt;
    const MemoryMeter::Scope scope(std::make_shared<MemoryMeter>(max_bytes));
    // Copied, since an output may share an input's elements and outlives them.
    std::deque<Tensor> tensors;
    std::vector<const Tensor*> operands;
    for (const ir::TensorLiteral* input : inputs) {
      operands.push_back(input == nullptr ? nullptr : &tensors.emplace_back(Tensor::Copy(*input)));
    }
    const auto outputs = std::make_shared<std::vector<Tensor>>(primitive.outputs);
    kernel->Run(operands, *outputs);
    Result result{.owner = outputs};
    for (const Tensor& output : *outputs) {
      if (!output.valid()) return std::nullopt;
      result.outputs.push_back(output.literal());
    }
    return result;
  } catch (const KernelError&) {
    return std::nullopt;
  }
}

}  // namespace anfer::vm
