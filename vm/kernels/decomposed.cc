// The kernel of every operator that has only a decomposition.

#include <deque>

#include "ir/decomposition.h"
#include "vm/kernels/call.h"
#include "vm/kernels/kernel.h"

namespace anfer::vm::kernels {
namespace {

// Runs each operator as soon as the decomposition applies it.
class EagerCode final : public ir::Decomposer {
 public:
  explicit EagerCode(const Call& call) : call_(call) {}

  bool Has(size_t operand) const override { return call_.Has(operand); }

  Handle Apply(ir::Primitive primitive, std::span<const Handle> operands) override {
    const std::unique_ptr<Kernel> kernel = PrepareKernel(primitive);
    if (kernel == nullptr) Fail("{} has no kernel", primitive.QualifiedName());
    std::vector<const Tensor*> inputs;
    for (const Handle operand : operands) inputs.push_back(&ValueOf(operand));
    kernel->Run(inputs, {&results_.emplace_back(), 1});
    return call_.input_count() + results_.size() - 1;
  }

  const Tensor& ValueOf(Handle handle) const {
    return handle < call_.input_count() ? call_[handle] : results_[handle - call_.input_count()];
  }

 private:
  void RefuseOperands(const std::string& message) const override { FailWith(message); }

  const Call& call_;
  std::deque<Tensor> results_;
};

}  // namespace

void RunDecomposition(const Call& call) {
  EagerCode code(call);
  call.Give(code.ValueOf(ir::DecompositionOf(call.primitive())(code, call.primitive()).handle));
}

}  // namespace anfer::vm::kernels
