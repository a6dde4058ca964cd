// Conversions to and from quantized types, and elementwise operators on them.

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

using ir::DType;

// A vector of scales has one for each slice along the axis.
void CheckScales(OpContext& op) {
  const Tensor& scales = op.In(1);
  const bool is_per_axis = op.version() >= 13 && op.Int("block_size") == 0;
  if (!is_per_axis || scales.rank() != 1 || !SurelyDiffer(scales.shape[0], 1)) return;
  const Shape& x = op.ShapeOf(0);
  op.RequireShape(1, {x[op.Axis(op.Int("axis", 1), op.In(0).rank())]});
}

void InferQuantizeLinear(OpContext& op) {
  op.ReturnLike(0).dtype =
      op.Has(2) ? op.In(2).dtype : op.DTypeAttribute("output_dtype", DType::kUInt8);
  const DType dtype = op.Out().dtype;
  if (dtype != DType::kUnknown && op.DTypeAttribute("output_dtype", dtype) != dtype) {
    op.Refuse("dtype", "the zero point is not of the attribute 'output_dtype'");
  }
  CheckScales(op);
}

void InferDequantizeLinear(OpContext& op) {
  const DType implied = op.Out().dtype == DType::kUnknown ? op.In(1).dtype : op.Out().dtype;
  op.ReturnLike(0).dtype = op.DTypeAttribute("output_dtype", implied);
  CheckScales(op);
}

void InferDynamicQuantizeLinear(OpContext& op) {
  op.ReturnLike(0);
  op.Return(1, {});
  op.Return(2, {});
}

void InferBinary(OpContext& op) { op.Return(op.Broadcast(op.ShapeOf(0), op.ShapeOf(3))); }

void InferQLinearWhere(OpContext& op) {
  op.Return(op.Broadcast(op.Broadcast(op.ShapeOf(0), op.ShapeOf(1)), op.ShapeOf(4)));
}

// After the result's scale and zero point, each tensor comes with its own.
void InferQLinearConcat(OpContext& op) {
  std::vector<const Tensor*> parts;
  for (int input = 2; input < op.input_count(); input += 3) parts.push_back(&op.In(input));
  ReturnConcatenated(op, parts, op.Int("axis"));
}

void InferDequantizeWithOrder(OpContext& op) {
  op.ReturnLike(0).dtype = op.DTypeAttribute("to", DType::kUnknown);
}

constexpr OpRule kQuantizationRules[] = {
    {{op::kQuantizeLinear, 1, 28}, InferQuantizeLinear},
    {op::kMsQuantizeLinear, InferQuantizeLinear},
    {{op::kDequantizeLinear, 1, 28}, InferDequantizeLinear},
    {op::kMsDequantizeLinear, InferDequantizeLinear},
    {op::kDynamicQuantizeLinear, InferDynamicQuantizeLinear},
    {op::kMsQLinearLeakyRelu, InferSameShape},
    {op::kMsQLinearSigmoid, InferSameShape},
    {op::kMsQLinearSoftmax, InferSameShape},
    {op::kMsQLinearAdd, InferBinary},
    {op::kMsQLinearMul, InferBinary},
    {op::kMsQLinearWhere, InferQLinearWhere},
    {op::kMsQLinearConcat, InferQLinearConcat},
    {op::kMsQuantizeWithOrder, InferSameShape},
    {op::kMsDequantizeWithOrder, InferDequantizeWithOrder},
    {op::kMsQOrderedGelu, InferSameShape},
    {op::kMsQOrderedLayerNormalization, InferSameShape},
};

}  // namespace

std::span<const OpRule> QuantizationRules() { return kQuantizationRules; }

}  // namespace anfer::analysis
