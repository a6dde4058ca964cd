// ONNX Runtime's own operators.

#include "ir/dialects/dialects.h"

namespace anfer::ir::dialects {
namespace {

// x * (1 + tanh(u)) / 2 equals x * sigmoid(2 * u).
Expr FastGelu(Decomposer& in, const Primitive& /*primitive*/) {
  constexpr float kFactor = 1.5957691216F;  // 2 * sqrt(2 / pi)
  const Expr x = in.Has(1) ? in[0] + in[1] : in[0];
  const Expr square = x * x;
  const Expr cubic = square * x.Like(0.044715F * kFactor);
  return x * (x * (cubic + x.Like(kFactor))).Op(op::kSigmoid);
}

// With a fourth operand, the gate is the sigmoid of a projection.
Expr GatedAdd(Decomposer& in, const Primitive& /*primitive*/) {
  const Expr gate = in.Has(3) ? in[2].Op(op::kMatMul, {in[3]}).Op(op::kSigmoid) : in[2];
  return in[0] + in[1] * gate;
}

Expr GemmFastGelu(Decomposer& in, const Primitive& /*primitive*/) {
  const Expr product = in[0].Op(op::kMatMul, {in[1]});
  return in.Has(2) ? product.Op(op::kMsFastGelu, {in[2]}) : product.Op(op::kMsFastGelu);
}

Expr QuickGelu(Decomposer& in, const Primitive& primitive) {
  // A text program may write 2 for 2.0.
  const AttributeValue* given = primitive.Find("alpha");
  float alpha = given != nullptr ? static_cast<float>(primitive.Int("alpha")) : 1.702F;
  if (const auto* real = std::get_if<float>(given)) alpha = *real;
  return in[0] * (in[0] * in[0].Like(alpha)).Op(op::kSigmoid);
}

constexpr OpRow kMicrosoftRows[] = {
    OpRow(op::kMsAttention, "Attention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasAdd, "BiasAdd", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasDropout, "BiasDropout", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasGelu, "BiasGelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasSoftmax, "BiasSoftmax", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasSplitGelu, "BiasSplitGelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsCDist, "CDist", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsCausalConvWithState, "CausalConvWithState", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", "none silu swish"),
    OpRow(op::kMsDecoderMaskedMultiHeadAttention, "DecoderMaskedMultiHeadAttention", kImpure,
          kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsDequantizeLinear, "DequantizeLinear", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsDynamicQuantizeLSTM, "DynamicQuantizeLSTM", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("direction", kDirections)
        .Modes("activations", kActivations),
    OpRow(op::kMsDynamicQuantizeMatMul, "DynamicQuantizeMatMul", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsEmbedLayerNormalization, "EmbedLayerNormalization", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsExpandDims, "ExpandDims", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsFastGelu, "FastGelu", kPure, kOnData, kAsTensors, kUnstated).DefinedAs(FastGelu),
    OpRow(op::kMsFusedConv, "FusedConv", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", kActivations),
    OpRow(op::kMsFusedGemm, "FusedGemm", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", kActivations),
    OpRow(op::kMsFusedMatMul, "FusedMatMul", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsFusedMatMulActivation, "FusedMatMulActivation", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kUnnamed, "GatedAdd", kPure, kOnData, kAsTensors, kUnstated).DefinedAs(GatedAdd),
    OpRow(op::kMsGatedRelativePositionBias, "GatedRelativePositionBias", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsGatherBlockQuantized, "GatherBlockQuantized", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsGatherND, "GatherND", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGelu, "Gelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGemmFastGelu, "GemmFastGelu", kPure, kOnData, kAsTensors, kUnstated)
        .DefinedAs(GemmFastGelu),
    OpRow(op::kMsGemmaRotaryEmbedding, "GemmaRotaryEmbedding", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsGridSample, "GridSample", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("mode", "nearest bilinear bicubic")
        .Modes("padding_mode", "zeros border reflection"),
    OpRow(op::kMsGroupNorm, "GroupNorm", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGroupQueryAttention, "GroupQueryAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsInverse, "Inverse", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsLinearAttention, "LinearAttention", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("update_rule", "linear gated delta gated_delta"),
    OpRow(op::kMsLongformerAttention, "LongformerAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMRotaryEmbedding, "MRotaryEmbedding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulBnb4, "MatMulBnb4", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulInteger16, "MatMulInteger16", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulIntegerToFloat, "MatMulIntegerToFloat", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsMatMulNBits, "MatMulNBits", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMoE, "MoE", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMultiHeadAttention, "MultiHeadAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsNhwcConv, "NhwcConv", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsNhwcFusedConv, "NhwcFusedConv", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", kActivations),
    OpRow(op::kMsNhwcMaxPool, "NhwcMaxPool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsPackedAttention, "PackedAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsPackedMultiHeadAttention, "PackedMultiHeadAttention", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsPagedAttention, "PagedAttention", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQAttention, "QAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQEmbedLayerNormalization, "QEmbedLayerNormalization", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsQGemm, "QGemm", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearAdd, "QLinearAdd", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearAveragePool, "QLinearAveragePool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearConcat, "QLinearConcat", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearConv, "QLinearConv", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearGlobalAveragePool, "QLinearGlobalAveragePool", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsQLinearLeakyRelu, "QLinearLeakyRelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearMul, "QLinearMul", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearReduceMean, "QLinearReduceMean", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearSigmoid, "QLinearSigmoid", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearSoftmax, "QLinearSoftmax", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQLinearWhere, "QLinearWhere", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQMoE, "QMoE", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQuantizeLinear, "QuantizeLinear", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQuickGelu, "QuickGelu", kPure, kOnData, kAsTensors, kUnstated)
        .DefinedAs(QuickGelu),
    OpRow(op::kMsRange, "Range", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRelativePositionBias, "RelativePositionBias", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsRemovePadding, "RemovePadding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRestorePadding, "RestorePadding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRotaryEmbedding, "RotaryEmbedding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSkipGroupNorm, "SkipGroupNorm", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSkipLayerNormalization, "SkipLayerNormalization", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsSkipSimplifiedLayerNormalization, "SkipSimplifiedLayerNormalization", kPure,
          kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSparseAttention, "SparseAttention", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsTransposeMatMul, "TransposeMatMul", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsTrilu, "Trilu", kPure, kOnData, kAsTensors, kUnstated),
};

}  // namespace

constexpr Dialect kMicrosoft = {.domain = "com.microsoft", .rows = kMicrosoftRows};

}  // namespace anfer::ir::dialects
