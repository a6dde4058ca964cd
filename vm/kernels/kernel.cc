#include "vm/kernels/kernel.h"

#include <algorithm>

#include "ir/decomposition.h"
#include "vm/kernels/call.h"

namespace anfer::vm {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): this file lists them all.

constexpr KernelRow kDecomposed = {op::kUnknown, RunDecomposition};

class RowKernel final : public Kernel {
 public:
  RowKernel(const KernelRow& row, const ir::Primitive& primitive)
      : row_(row), primitive_(primitive) {}

  void Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs) const override {
    try {
      row_.run(Call(primitive_, inputs, outputs));
      if (!std::all_of(outputs.begin(), outputs.end(), [](const Tensor& t) { return t.valid(); })) {
        Fail("the node has more outputs than the operator gives");
      }
    } catch (const KernelError& error) {
      FailWith(fmt::format("{}: {}", primitive_.QualifiedName(), error.what()), error.cause());
    }
  }

 private:
  const KernelRow& row_;
  const ir::Primitive& primitive_;
};

bool Supports(const KernelRow& row, const ir::Primitive& primitive) {
  try {
    return row.supports == nullptr || row.supports(Call(primitive));
  } catch (const KernelError&) {
    return true;  // Running it reports the faulty attribute.
  }
}

}  // namespace

std::unique_ptr<Kernel> PrepareKernel(const ir::Primitive& primitive) {
  static const ir::OpTable<KernelRow> table = {
      UnaryKernels(),     BinaryKernels(),        ReductionKernels(), LayoutKernels(),
      GeneratorKernels(), IndexingKernels(),      MatrixKernels(),    WindowKernels(),
      ResizeKernels(),    NormalizationKernels(), AttentionKernels(), QuantizationKernels()};
  const KernelRow* row = table.Find(primitive);
  if (row == nullptr && ir::DecompositionOf(primitive) != nullptr) row = &kDecomposed;
  if (row == nullptr || !Supports(*row, primitive)) return nullptr;
  return std::make_unique<RowKernel>(*row, primitive);
}

}  // namespace anfer::vm
