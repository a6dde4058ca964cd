#include "vm/operation.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/registry.h"
#include "ir/signature.h"
#include "vm/kernels/kernel.h"
#include "vm/linked.h"
#include "vm/scalars.h"

namespace anfer::vm {
namespace {

using ir::DType;
using Kind = RuntimeValue::Kind;

DType DTypeOf(const RuntimeValue& scalar) {
  if (scalar.kind() == Kind::kFloat) return DType::kFloat64;
  return scalar.kind() == Kind::kBool ? DType::kBool : DType::kInt64;
}

Tensor Converted(const RuntimeValue& value, DType dtype) {
  if (value.kind() == Kind::kTensor) return Cast(value.tensor(), dtype);
  if (value.kind() == Kind::kFloat) return Tensor::OfReal(value.real(), dtype);
  const ir::IntegerLimits limits =
      ir::IsInteger(dtype) ? ir::LimitsOf(dtype) : ir::LimitsOf(DType::kInt64);
  if (value.integer() < limits.lowest || value.integer() > limits.highest) {
    throw KernelError(fmt::format("{} does not fit {}", value.integer(), ir::LongName(dtype)),
                      "overflow");
  }
  return Tensor::OfInteger(value.integer(), dtype);
}

// A kernel, with the scalars that it does not know: they are weakly typed beside tensors, and give
// a scalar when there are only they.
class KernelOperation final : public Operation {
 public:
  KernelOperation(const ir::Primitive& primitive, std::unique_ptr<Kernel> kernel)
      : primitive_(primitive), kernel_(std::move(kernel)), scalar_op_(ScalarOpOf(primitive)) {
    is_elementwise_ = ir::RowOf(primitive.id).scalars == ir::Scalars::kWeak;
    if (!is_elementwise_) return;
    promotes_ = primitive.id != op::kCast && primitive.id != op::kCastLike;
    first_promoted_ = primitive.id == op::kWhere ? 1 : 0;
    for (const ir::TypeSet allowed : primitive.signature->types) allowed_ |= allowed;
  }

  RuntimeValue Run(std::span<RuntimeValue> operands, RunContext& /*context*/) const override {
    const auto is_scalar = [](const RuntimeValue& value) { return value.is_scalar(); };
    const bool gives_scalar =
        is_elementwise_ && !operands.empty() &&
        std::all_of(operands.begin(), operands.end(), [](const RuntimeValue& value) {
          return value.is_scalar() || value.kind() == Kind::kNone;
        });
    if (gives_scalar && scalar_op_ != ScalarOp::kNone) {
      RuntimeValue result =
          IsUnary(scalar_op_) ? ApplyScalarOp(scalar_op_, operands[0], {}) : operands[0];
      for (const RuntimeValue& next : operands.subspan(1))
        result = ApplyScalarOp(scalar_op_, result, next);
      return result;
    }
    for (RuntimeValue& operand : operands) operand.MakeDense();
    if (std::any_of(operands.begin(), operands.end(), is_scalar)) MakeTensors(operands);

    absl::InlinedVector<const Tensor*, 6> inputs;
    for (const RuntimeValue& operand : operands) {
      if (operand.kind() != Kind::kTensor && operand.kind() != Kind::kNone) AsTensor(operand);
      inputs.push_back(operand.kind() == Kind::kTensor ? &operand.tensor() : nullptr);
    }
    absl::InlinedVector<Tensor, 1> outputs(primitive_.outputs);
    kernel_->Run(inputs, outputs);
    if (outputs.size() != 1) {
      std::vector<RuntimeValue> items;
      for (Tensor& output : outputs)
        items.push_back(output.valid() ? RuntimeValue::Of(std::move(output)) : RuntimeValue());
      return RuntimeValue::Of(Kind::kTuple, std::move(items));
    }
    return gives_scalar && HasScalarForm(outputs[0].dtype())
               ? AsScalar(outputs[0])
               : RuntimeValue::Of(std::move(outputs[0]));
  }

 private:
  // Unknown if no operand is a scalar that takes part.
  DType CommonDType(std::span<const RuntimeValue> operands) const {
    DType strong = DType::kUnknown;
    DType weak = DType::kUnknown;
    for (const RuntimeValue& operand : operands) {
      if (operand.kind() == Kind::kTensor && strong == DType::kUnknown)
        strong = operand.tensor().dtype();
      if (!operand.is_scalar()) continue;
      weak = weak == DType::kUnknown ? DTypeOf(operand) : ir::PromoteWeak(weak, DTypeOf(operand));
    }
    if (weak == DType::kUnknown) return weak;
    if (strong != DType::kUnknown) return ir::PromoteWeak(strong, weak);
    if (weak == DType::kBool && (allowed_ & ir::TypeSetOf(weak)) == 0) weak = DType::kInt64;
    return (allowed_ & ir::TypeSetOf(weak)) == 0 ? DType::kFloat64 : weak;
  }

  void MakeTensors(std::span<RuntimeValue> operands) const {
    const size_t first = std::min(first_promoted_, operands.size());
    const DType common = promotes_ ? CommonDType(operands.subspan(first)) : DType::kUnknown;
    for (size_t at = 0; at < operands.size(); ++at) {
      RuntimeValue& operand = operands[at];
      const bool is_promoted = at >= first && common != DType::kUnknown;
      if (operand.is_scalar()) {
        operand = RuntimeValue::Of(Converted(operand, is_promoted ? common : DTypeOf(operand)));
      } else if (is_promoted && operand.kind() == Kind::kTensor &&
                 operand.tensor().dtype() != common) {
        operand = RuntimeValue::Of(Converted(operand, common));
      }
    }
  }

  const ir::Primitive& primitive_;
  std::unique_ptr<Kernel> kernel_;
  ScalarOp scalar_op_;
  bool is_elementwise_ = false;
  bool promotes_ = false;
  size_t first_promoted_ = 0;
  ir::TypeSet allowed_ = 0;
};

bool HasDeferredTensor(const ir::Attribute& attribute) {
  const auto* tensor = std::get_if<ir::TensorLiteral>(&attribute.value);
  return tensor != nullptr && tensor->deferred;
}

}  // namespace

std::unique_ptr<Operation> PrepareOperation(const ir::Primitive& primitive) {
  return primitive.builtin == ir::Builtin::kOperator ? PrepareLinkedOperator(primitive)
                                                     : PrepareBuiltin(primitive);
}

std::unique_ptr<Operation> PrepareTensorOperator(const ir::Primitive& primitive) {
  if (std::any_of(primitive.attributes.begin(), primitive.attributes.end(), HasDeferredTensor))
    return nullptr;
  std::unique_ptr<Kernel> kernel = PrepareKernel(primitive);
  return kernel == nullptr ? nullptr
                           : std::make_unique<KernelOperation>(primitive, std::move(kernel));
}

}  // namespace anfer::vm
