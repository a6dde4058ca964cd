#include "vm/kernels/kernel.h"

#include <algorithm>

#include "analysis/rules/listing.h"
#include "vm/kernels/call.h"

namespace anfer::vm {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): this file lists them all.

constexpr KernelTable (*kTables[])() = {
    UnaryKernels,     BinaryKernels,        ReductionKernels, LayoutKernels,
    GeneratorKernels, IndexingKernels,      MatrixKernels,    WindowKernels,
    ResizeKernels,    NormalizationKernels, AttentionKernels, QuantizationKernels};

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
      Fail("{}: {}", row_.name, error.what());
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
  if (!analysis::IsListed(primitive)) return nullptr;
  const std::string name = primitive.QualifiedName();
  for (const auto table : kTables) {
    for (const KernelRow& row : table()) {
      if (row.name != name) continue;
      return Supports(row, primitive) ? std::make_unique<RowKernel>(row, primitive) : nullptr;
    }
  }
  return nullptr;
}

}  // namespace anfer::vm
