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

constexpr std::string_view kCacheQuantizations = "NONE PER_TENSOR PER_CHANNEL";
constexpr std::string_view kExpertActivations = "relu relu2 gelu geglu silu swiglu identity";

// The generation loops are impure, since their graphs are no part of a primitive.
constexpr OpRow kMicrosoftRows[] = {
    OpRow(op::kMsAttention, "Attention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsAttnLSTM, "AttnLSTM", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("direction", kDirections)
        .Modes("activations", kActivations),
    OpRow(op::kMsBeamSearch, "BeamSearch", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasAdd, "BiasAdd", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasDropout, "BiasDropout", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasGelu, "BiasGelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasSoftmax, "BiasSoftmax", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBiasSplitGelu, "BiasSplitGelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBifurcationDetector, "BifurcationDetector", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBitmaskBiasDropout, "BitmaskBiasDropout", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBitmaskDropout, "BitmaskDropout", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsBranchwiseRMSNorm, "BranchwiseRMSNorm", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsCDist, "CDist", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("metric", "euclidean sqeuclidean"),
    OpRow(op::kMsCausalConvWithState, "CausalConvWithState", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", "none silu swish"),
    OpRow(op::kMsConvTransposeWithDynamicPads, "ConvTransposeWithDynamicPads", kPure, kOnData,
          kAsTensors, kUnstated),
    OpRow(op::kMsCropAndResize, "CropAndResize", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("mode", "bilinear nearest"),
    OpRow(op::kMsDecoderAttention, "DecoderAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsDecoderMaskedMultiHeadAttention, "DecoderMaskedMultiHeadAttention", kImpure,
          kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsDecoderMaskedSelfAttention, "DecoderMaskedSelfAttention", kImpure, kOnData,
          kAsTensors, kUnstated),
    OpRow(op::kMsDequantizeLinear, "DequantizeLinear", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsDequantizeWithOrder, "DequantizeWithOrder", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsDynamicQuantizeLSTM, "DynamicQuantizeLSTM", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("direction", kDirections)
        .Modes("activations", kActivations),
    OpRow(op::kMsDynamicQuantizeMatMul, "DynamicQuantizeMatMul", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsDynamicSparseAttention, "DynamicSparseAttention", kImpure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsDynamicTimeWarping, "DynamicTimeWarping", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsEmbedLayerNormalization, "EmbedLayerNormalization", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsEngramGate, "EngramGate", kPure, kOnData, kAsTensors, kUnstated),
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
    OpRow(op::kMsGatedDeltaNet, "GatedDeltaNet", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("beta_activation", "none sigmoid")
        .Modes("gate_activation", "none softplus qwen sigmoid kda")
        .Modes("update_rule", "linear gated delta gated_delta"),
    OpRow(op::kMsGatedRMSNorm, "GatedRMSNorm", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", "silu swish sigmoid"),
    OpRow(op::kMsGatedRelativePositionBias, "GatedRelativePositionBias", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsGatherBlockQuantized, "GatherBlockQuantized", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsGatherND, "GatherND", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGatherPacked, "GatherPacked", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGelu, "Gelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGemmFastGelu, "GemmFastGelu", kPure, kOnData, kAsTensors, kUnstated)
        .DefinedAs(GemmFastGelu),
    OpRow(op::kMsGemmFloat8, "GemmFloat8", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", "NONE RELU GELU"),
    OpRow(op::kMsGemmaRotaryEmbedding, "GemmaRotaryEmbedding", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsGreedySearch, "GreedySearch", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGridSample, "GridSample", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("mode", "nearest bilinear bicubic")
        .Modes("padding_mode", "zeros border reflection"),
    OpRow(op::kMsGroupNorm, "GroupNorm", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsGroupQueryAttention, "GroupQueryAttention", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("k_quant_type", kCacheQuantizations)
        .Modes("v_quant_type", kCacheQuantizations),
    OpRow(op::kMsHyperConnectionLowRankMix, "HyperConnectionLowRankMix", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsHyperConnectionPostMix, "HyperConnectionPostMix", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsHyperConnectionPreMix, "HyperConnectionPreMix", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsInverse, "Inverse", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsLinearAttention, "LinearAttention", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("update_rule", "linear gated delta gated_delta"),
    OpRow(op::kMsLinearAttentionGate, "LinearAttentionGate", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsLongformerAttention, "LongformerAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMRotaryEmbedding, "MRotaryEmbedding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulBlockQuantizedFp4Weight, "MatMulBlockQuantizedFp4Weight", kPure, kOnData,
          kAsTensors, kUnstated),
    OpRow(op::kMsMatMulBlockQuantizedFp8Weight, "MatMulBlockQuantizedFp8Weight", kPure, kOnData,
          kAsTensors, kUnstated),
    OpRow(op::kMsMatMulBnb4, "MatMulBnb4", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulFpQ4, "MatMulFpQ4", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulInteger16, "MatMulInteger16", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulIntegerToFloat, "MatMulIntegerToFloat", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsMatMulNBits, "MatMulNBits", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulNBitsMlp, "MatMulNBitsMlp", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", "silu"),
    OpRow(op::kMsMatMulNBitsQLoRA, "MatMulNBitsQLoRA", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulNBitsQkv, "MatMulNBitsQkv", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMatMulPacked, "MatMulPacked", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation_type", "none relu2 relu_squared silu"),
    OpRow(op::kMsMaxpoolWithMask, "MaxpoolWithMask", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMoE, "MoE", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation_type", kExpertActivations),
    OpRow(op::kMsMoEGroupRouter, "MoEGroupRouter", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMoEPacked, "MoEPacked", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation_type", "swiglu relu2 relu_squared"),
    OpRow(op::kMsMultiHeadAttention, "MultiHeadAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsMurmurHash3, "MurmurHash3", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsNGramHashMapping, "NGramHashMapping", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsNGramRepeatBlock, "NGramRepeatBlock", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsNhwcConv, "NhwcConv", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsNhwcFusedConv, "NhwcFusedConv", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", kActivations),
    OpRow(op::kMsNhwcMaxPool, "NhwcMaxPool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsPackedAttention, "PackedAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsPackedMultiHeadAttention, "PackedMultiHeadAttention", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsPad, "Pad", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("mode", "constant reflect edge"),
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
    OpRow(op::kMsQMoE, "QMoE", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("quant_type", "int fp4 nvfp4 fp8 wfp4afp8")
        .Modes("activation_type", kExpertActivations),
    OpRow(op::kMsQOrderedAttention, "QOrderedAttention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQOrderedGelu, "QOrderedGelu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQOrderedLayerNormalization, "QOrderedLayerNormalization", kPure, kOnData,
          kAsTensors, kUnstated),
    OpRow(op::kMsQOrderedLongformerAttention, "QOrderedLongformerAttention", kPure, kOnData,
          kAsTensors, kUnstated),
    OpRow(op::kMsQOrderedMatMul, "QOrderedMatMul", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQuantizeLinear, "QuantizeLinear", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQuantizeWithOrder, "QuantizeWithOrder", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsQuickGelu, "QuickGelu", kPure, kOnData, kAsTensors, kUnstated)
        .DefinedAs(QuickGelu),
    OpRow(op::kMsRMSNormRotary, "RMSNormRotary", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRange, "Range", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRelativePositionBias, "RelativePositionBias", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsRemovePadding, "RemovePadding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRestorePadding, "RestorePadding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRotaryEmbedding, "RotaryEmbedding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsRouterGateUpProj, "RouterGateUpProj", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", "swiglu"),
    OpRow(op::kMsSampleOp, "SampleOp", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSampling, "Sampling", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsScaledSiLU, "ScaledSiLU", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSkipGroupNorm, "SkipGroupNorm", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSkipLayerNormalization, "SkipLayerNormalization", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsSkipSimplifiedLayerNormalization, "SkipSimplifiedLayerNormalization", kPure,
          kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSparseAttention, "SparseAttention", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSparsePagedAttention, "SparsePagedAttention", kImpure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsSparseToDenseMatMul, "SparseToDenseMatMul", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsSwiGLU, "SwiGLU", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsTokenizer, "Tokenizer", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsTransposeMatMul, "TransposeMatMul", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsTrilu, "Trilu", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsUnfoldTensor, "UnfoldTensor", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsUnique, "Unique", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsVarlenCausalConvWithState, "VarlenCausalConvWithState", kPure, kOnData, kAsTensors,
          kUnstated)
        .Modes("activation", "none silu swish"),
    OpRow(op::kMsVarlenNGramHashMapping, "VarlenNGramHashMapping", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMsWhisperBeamSearch, "WhisperBeamSearch", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMsWordConvEmbedding, "WordConvEmbedding", kPure, kOnData, kAsTensors, kUnstated),
};

// These keep the channels in blocks, whose size depends on the processor.
constexpr OpRow kNchwcRows[] = {
    OpRow(op::kNchwcAveragePool, "AveragePool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNchwcConv, "Conv", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", kActivations),
    OpRow(op::kNchwcGlobalAveragePool, "GlobalAveragePool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNchwcGlobalMaxPool, "GlobalMaxPool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNchwcMaxPool, "MaxPool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNchwcReorderInput, "ReorderInput", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNchwcReorderOutput, "ReorderOutput", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNchwcUpsample, "Upsample", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("coordinate_transformation_mode", "asymmetric align_corners half_pixel")
        .Modes("mode", "nearest linear"),
};

}  // namespace

constexpr Dialect kMicrosoft = {.domain = "com.microsoft", .rows = kMicrosoftRows};
constexpr Dialect kNchwc = {.domain = "com.microsoft.nchwc", .rows = kNchwcRows};

}  // namespace anfer::ir::dialects
