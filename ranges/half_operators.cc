#include "ranges/half_operators.h"

#include <map>

namespace anfer::ranges {

HalfOperator HalfOperatorOf(std::string_view name) {
  using enum HalfOperator::Kind;
  using enum HalfOperator::Need;
  static const std::map<std::string_view, HalfOperator> table = [] {
    std::map<std::string_view, HalfOperator> all;
    const auto add = [&](std::initializer_list<std::string_view> names, HalfOperator row) {
      for (const std::string_view each : names) all[each] = row;
    };
    add({"Abs",
         "Add",
         "BatchNormalization",
         "CastLike",
         "Clip",
         "Concat",
         "DepthToSpace",
         "Elu",
         "Erf",
         "Exp",
         "Expand",
         "Flatten",
         "Gather",
         "GatherElements",
         "GatherND",
         "Gelu",
         "GlobalMaxPool",
         "HardSigmoid",
         "HardSwish",
         "Identity",
         "LayerNormalization",
         "LeakyRelu",
         "Max",
         "MaxPool",
         "Min",
         "Mul",
         "Neg",
         "PRelu",
         "Pad",
         "Pow",
         "RMSNormalization",
         "ReduceMax",
         "ReduceMin",
         "Relu",
         "Reshape",
         "RotaryEmbedding",
         "Sigmoid",
         "Slice",
         "Softmax",
         "SpaceToDepth",
         "Split",
         "Squeeze",
         "Sub",
         "Tanh",
         "Tile",
         "Transpose",
         "Trilu",
         "Unsqueeze",
         "Where"},
        {kPlain});
    add({"MatMul", "Gemm", "Conv", "ConvTranspose", "Einsum"}, {kProduct});
    add({"ReduceSum", "ReduceMean", "GlobalAveragePool", "AveragePool"}, {kSum});
    add({"Cast", "ConstantOfShape"}, {kGivesType, 0});
    add({"Shape", "Size"}, {kReadsShape});
    add({"Resize", "Upsample", "Dropout"}, {kPlain, 1});
    add({"Div"}, {.kind = kPlain, .need = kSmall, .needy_operand = 1});
    add({"Sqrt", "Reciprocal", "Log"}, {.kind = kPlain, .need = kSmall});
    add({"Sin", "Cos"}, {.kind = kPlain, .need = kAngle});
    add({"Tan"}, {.need = kAngle});
    add({"Floor", "Ceil", "Round", "Mod", "Range", "OneHot", "NonZero", "Unique"}, {.need = kSize});
    add({"GridSample", "RoiAlign", "MaxRoiPool", "DeformConv"},
        {.need = kCondition, .needy_operand = 1});
    add({"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "Sign", "ArgMax", "ArgMin",
         "TopK", "Hardmax", "NonMaxSuppression", "ThresholdedRelu", "Shrink"},
        {.need = kCondition});
    return all;
  }();
  const auto found = table.find(name);
  return found == table.end() ? HalfOperator() : found->second;
}

}  // namespace anfer::ranges
