#include "vm/folder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "analysis/rules/signature.h"
#include "ir/hash_tables.h"
#include "vm/kernels/kernel.h"

namespace anfer::vm {
namespace {

using ir::DType;
using FoldOperands = std::span<const Tensor* const>;

// How far all runtimes agree on an operator's result.
enum class Agreement : uint8_t {
  kMoves,   // It only copies elements.
  kExact,   // To the last bit, on anything but NaN.
  kSums,    // To the last bit on small whole numbers, and otherwise as kRounds.
  kRounds,  // Up to rounding, while all numbers are far from overflowing.
};

// The operators of ai.onnx that are folded. DequantizeLinear is not: its result would be four times
// the size, and no longer quantized.
constexpr std::pair<Agreement, std::string_view> kFolded[] = {
    {Agreement::kMoves,
     "Compress Concat ConstantOfShape DepthToSpace Expand EyeLike Flatten Gather GatherElements "
     "GatherND Identity Pad Reshape Scatter ScatterElements ScatterND Shape Size Slice "
     "SpaceToDepth Split Squeeze Tile Transpose "
     "Trilu Unsqueeze Where"},
    {Agreement::kExact,
     "Abs Add And ArgMax ArgMin BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike "
     "Ceil Clip Div Equal Floor Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Max Min Mod "
     "Mul Neg NonZero Not OneHot Or QuantizeLinear Reciprocal ReduceMax ReduceMin Relu Round Sign "
     "Sqrt Sub TopK Xor"},
    {Agreement::kSums, "CumSum Range ReduceSum Sum"},
    {Agreement::kRounds,
     "Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Celu Conv ConvTranspose Cos "
     "Cosh CumProd Einsum Elu Erf Exp Gelu Gemm GlobalAveragePool GlobalMaxPool GroupNormalization "
     "HardSigmoid HardSwish Hardmax InstanceNormalization LayerNormalization LeakyRelu Log "
     "LogSoftmax LpNormalization MatMul MaxPool Mean Mish PRelu Pow RMSNormalization ReduceL1 "
     "ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceProd ReduceSumSquare Resize Selu "
     "Shrink Sigmoid Sin Sinh Softmax Softplus Softsign Swish Tan Tanh ThresholdedRelu Upsample"},
};

// Those of the last two kinds that are folded on integers too, if no rounding shows.
constexpr std::array<std::string_view, 7> kRoundingOnIntegers = {
    "MaxPool", "Pow", "ReduceL1", "ReduceMean", "ReduceProd", "ReduceSum", "ReduceSumSquare"};

std::optional<Agreement> AgreementOn(const ir::Primitive& primitive) {
  static const auto by_name = [] {
    ir::HashMap<std::string_view, Agreement> table;
    for (auto [agreement, names] : kFolded) {
      while (!names.empty()) table[analysis::TakeWord(names)] = agreement;
    }
    return table;
  }();
  const auto found = by_name.find(primitive.name);
  if (!primitive.domain.empty() || found == by_name.end()) return std::nullopt;
  const auto* reduction = std::get_if<std::string>(primitive.Find("reduction"));
  return reduction != nullptr && *reduction != "none" ? Agreement::kRounds : found->second;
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
  const std::string_view name = primitive.name;
  if (name.starts_with("Cast") && ir::IsInteger(result)) {
    const ir::IntegerLimits limits = ir::LimitsOf(result);
    return AllFloats(operands.first(1), [&](double number) {
      return std::trunc(number) >= static_cast<double>(limits.lowest) &&
             number < static_cast<double>(limits.highest) + 1;
    });
  }
  if (name == "BitShift")
    return AllNumbers(*operands[1], [&](double by) { return by < ir::BitWidth(result); });
  // A bound that is left out is the greatest finite number to some runtimes, and infinite to
  // others.
  if (name == "Clip") return AllFloats(operands.first(1), IsFiniteNumber);
  if (name == "Celu") {
    const auto* alpha = std::get_if<float>(primitive.Find("alpha"));
    return alpha == nullptr || *alpha > 0;
  }
  // No order of the factors may overflow or underflow.
  if (name == "ReduceProd") {
    double exponents = 0;
    return AllFloats(operands, [&](double factor) {
      exponents += factor != 0 ? std::fabs(std::log2(std::fabs(factor))) : 0;
      return exponents < 126;
    });
  }
  if (name == "Mod") return !ir::IsFloat(result) || primitive.Int("fmod") != 0;
  if (name == "OneHot") {
    constexpr int kFirstWithNegativeIndices = 11;
    return AllNumbers(*operands[0], [&](double index) {
      return index == std::trunc(index) &&
             (index >= 0 || primitive.version >= kFirstWithNegativeIndices);
    });
  }
  return name != "QuantizeLinear" || (!HasHalves(operands) && AllFloats(operands, IsFiniteNumber));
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
      (!may_round || (!AllFloats(result, IsFiniteNumber) && !primitive.name.starts_with("Cast")))) {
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
  if (agreement == Agreement::kSums && primitive.name != "ReduceSum") return true;
  return std::find(kRoundingOnIntegers.begin(), kRoundingOnIntegers.end(), primitive.name) !=
             kRoundingOnIntegers.end() &&
         IsSameThroughDoubles(kernel, operands, outputs);
}

}  // namespace

bool KernelFolder::Folds(const ir::Primitive& primitive) const {
  return AgreementOn(primitive).has_value();
}

std::optional<KernelFolder::Result> KernelFolder::Fold(
    const ir::Primitive& primitive, std::span<const ir::TensorLiteral* const> inputs,
    const Demands& demands) const {
  const std::optional<Agreement> agreement = AgreementOn(primitive);
  const std::unique_ptr<Kernel> kernel = agreement ? PrepareKernel(primitive) : nullptr;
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
    if (!RuntimesAgree(*agreement, primitive, *kernel, operands, *outputs, demands.may_round))
      return std::nullopt;
    return result;
  } catch (const KernelError&) {
    return std::nullopt;
  }
}

}  // namespace anfer::vm
