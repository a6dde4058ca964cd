#include "vm/folder.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "ir/registry.h"
#include "vm/kernels/kernel.h"

namespace anfer::vm {
namespace {

using ir::Agreement;
using ir::DType;
using FoldOperands = std::span<const Tensor* const>;

Agreement AgreementOn(const ir::Primitive& primitive) {
  const Agreement agreement = ir::RowOf(primitive.id).agreement;
  const auto* reduction = std::get_if<std::string>(primitive.Find("reduction"));
  const bool accumulates = reduction != nullptr && *reduction != "none";
  return accumulates && agreement != Agreement::kUnstated ? Agreement::kRounds : agreement;
}

bool IsCast(const ir::Primitive& primitive) {
  return primitive.id == op::kCast || primitive.id == op::kCastLike;
}

bool IsFoldedDType(DType dtype) {
  return dtype == DType::kBool || (ir::IsInteger(dtype) && ir::BitWidth(dtype) >= 8) ||
         (ir::IsFloat(dtype) && ir::BitWidth(dtype) >= 16);
}

template <typename Test>
bool AllNumbers(const Tensor& tensor, Test test) {
  if (tensor.dtype() == DType::kFloat32)
    return std::all_of(tensor.data<float>(), tensor.data<float>() + tensor.count(), test);
  const Tensor floats = ir::IsFloat(tensor.dtype()) ? tensor : Cast(tensor, DType::kFloat64);
  const ir::TensorLiteral literal = floats.literal();
  for (int64_t at = 0; at < floats.count(); ++at) {
    if (!test(literal.FloatAt(at).value_or(NAN))) return false;
  }
  return true;
}

template <typename Test>
bool AllFloats(FoldOperands tensors, Test test) {
  return std::all_of(tensors.begin(), tensors.end(), [&](const Tensor* tensor) {
    return tensor == nullptr || !ir::IsFloat(tensor->dtype()) || AllNumbers(*tensor, test);
  });
}

bool IsFiniteNumber(double number) { return std::isfinite(number); }

// Sums of the squares of these stay finite.
bool IsModerate(double number) { return std::fabs(number) <= 1e15; }

bool HasHalves(FoldOperands tensors) {
  return std::any_of(tensors.begin(), tensors.end(), [](const Tensor* tensor) {
    return tensor != nullptr && ir::IsFloat(tensor->dtype()) && ir::BitWidth(tensor->dtype()) == 16;
  });
}

// Whether sums of these floats are exact in any order.
bool AreSmallWholeNumbers(FoldOperands tensors) {
  double total = 0;
  return AllFloats(tensors, [&](double number) {
    total += std::fabs(number);
    return number == std::trunc(number) && total < 0x1p24;
  });
}

// Whether the specification leaves no doubt of the result for these operands.
bool IsDefined(const ir::Primitive& primitive, FoldOperands operands, DType result) {
  const ir::OpId id = primitive.id;
  if (IsCast(primitive) && ir::IsInteger(result)) {
    const ir::IntegerLimits limits = ir::LimitsOf(result);
    return AllFloats(operands.first(1), [&](double number) {
      return std::trunc(number) >= static_cast<double>(limits.lowest) &&
             number < static_cast<double>(limits.highest) + 1;
    });
  }
  if (id == op::kBitShift) {
    return AllNumbers(*operands[1],
                      [&](double by) { return by >= 0 && by < ir::BitWidth(result); });
  }
  // A bound that is left out is the greatest finite number to some runtimes, and infinite to
  // others.
  if (id == op::kClip) return AllFloats(operands.first(1), IsFiniteNumber);
  if (id == op::kCelu) {
    const auto* alpha = std::get_if<float>(primitive.Find("alpha"));
    return alpha == nullptr || *alpha > 0;
  }
  // No order of the factors may overflow or underflow.
  if (id == op::kReduceProd) {
    double exponents = 0;
    return AllFloats(operands, [&](double factor) {
      exponents += factor != 0 ? std::fabs(std::log2(std::fabs(factor))) : 0;
      return exponents < 126;
    });
  }
  if (id == op::kMod) return !ir::IsFloat(result) || primitive.Int("fmod") != 0;
  if (id == op::kOneHot) {
    constexpr int kFirstWithNegativeIndices = 11;
    return AllNumbers(*operands[0], [&](double index) {
      return index == std::trunc(index) &&
             (index >= 0 || primitive.version >= kFirstWithNegativeIndices);
    });
  }
  return id != op::kQuantizeLinear || (!HasHalves(operands) && AllFloats(operands, IsFiniteNumber));
}

// Some runtimes compute on integers as such, and others through doubles. They agree if these do.
bool IsSameThroughDoubles(const Kernel& kernel, FoldOperands operands,
                          std::span<const Tensor> outputs) {
  const Tensor first = Cast(*operands[0], DType::kFloat64);
  std::vector<const Tensor*> changed(operands.begin(), operands.end());
  changed[0] = &first;
  std::vector<Tensor> others(outputs.size());
  kernel.Run(changed, others);
  return Cast(outputs[0], DType::kFloat64).literal().bytes == others[0].literal().bytes &&
         AllNumbers(others[0], [](double number) { return std::fabs(number) < 0x1p53; });
}

bool RuntimesAgree(Agreement agreement, const ir::Primitive& primitive, const Kernel& kernel,
                   FoldOperands operands, std::span<const Tensor> outputs, bool may_round) {
  if (agreement == Agreement::kMoves) return true;
  const Tensor* const first_output = outputs.data();
  const FoldOperands result(&first_output, 1);
  // A runtime may keep halves in a wider type from one node to the next, where they cannot
  // overflow.
  if (HasHalves(result) &&
      (!may_round || (!AllFloats(result, IsFiniteNumber) && !IsCast(primitive)))) {
    return false;
  }
  if (agreement == Agreement::kExact) {
    return AllFloats(operands, [](double number) { return !std::isnan(number); }) &&
           IsDefined(primitive, operands, outputs[0].dtype());
  }
  if (!AllFloats(operands, IsModerate) || !AllFloats(result, IsFiniteNumber) ||
      !IsDefined(primitive, operands, outputs[0].dtype())) {
    return false;
  }
  if (ir::IsFloat(operands[0]->dtype()))
    return may_round || (agreement == Agreement::kSums && AreSmallWholeNumbers(operands));
  if (agreement == Agreement::kSums && primitive.id != op::kReduceSum) return true;
  return agreement != Agreement::kRounds && IsSameThroughDoubles(kernel, operands, outputs);
}

}  // namespace

bool KernelFolder::Folds(const ir::Primitive& primitive) const {
  return AgreementOn(primitive) != Agreement::kUnstated;
}

std::optional<KernelFolder::Result> KernelFolder::Fold(
    const ir::Primitive& primitive, std::span<const ir::TensorLiteral* const> inputs,
    const Demands& demands) const {
  const std::unique_ptr<Kernel> kernel = Folds(primitive) ? PrepareKernel(primitive) : nullptr;
  if (kernel == nullptr) return std::nullopt;
  try {
    const MemoryMeter::Scope scope(std::make_shared<MemoryMeter>(demands.max_bytes));
    // Copied, since an output may share an input's elements and outlives them.
    std::deque<Tensor> tensors;
    std::vector<const Tensor*> operands;
    for (const ir::TensorLiteral* input : inputs) {
      if (input != nullptr && !IsFoldedDType(input->dtype)) return std::nullopt;
      operands.push_back(input == nullptr ? nullptr : &tensors.emplace_back(Tensor::Copy(*input)));
    }
    const auto outputs = std::make_shared<std::vector<Tensor>>(primitive.outputs);
    kernel->Run(operands, *outputs);
    Result result{.owner = outputs};
    for (const Tensor& output : *outputs) {
      if (!IsFoldedDType(output.dtype())) return std::nullopt;
      result.outputs.push_back(output.literal());
    }
    if (!RuntimesAgree(AgreementOn(primitive), primitive, *kernel, operands, *outputs,
                       demands.may_round))
      return std::nullopt;
    return result;
  } catch (const KernelError&) {
    return std::nullopt;
  }
}

}  // namespace anfer::vm
