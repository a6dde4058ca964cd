#include "analysis/cost/without_products.h"

#include <absl/algorithm/container.h>

#include "ir/registry.h"

namespace anfer::analysis {

bool IsWithoutProducts(const ir::Primitive& primitive) {
  using enum ir::OpId;
  // Beside the elementwise operators, and those that only move elements.
  // clang-format off
  static constexpr ir::OpId kOthers[] = {
      kAffine, kArgMax, kArgMin, kAveragePool, kBatchNormalization, kBernoulli, kBitCast,
      kBlackmanWindow, kCenterCropPad, kCol2Im, kConcatFromSequence, kConstant, kCrop, kCumProd,
      kCumSum, kDequantizeLinear, kDropout, kDynamicQuantizeLinear, kDynamicSlice,
      kGlobalAveragePool, kGlobalLpPool, kGlobalMaxPool, kGridSample, kGroupNormalization,
      kHammingWindow, kHannWindow, kHardmax, kImageScaler, kInstanceNormalization, kLRN,
      kLayerNormalization, kLogSoftmax, kLpNormalization, kLpPool, kMaxPool, kMaxRoiPool,
      kMaxUnpool, kMeanVarianceNormalization, kMelWeightMatrix, kMemcpyFromHost, kMemcpyToHost,
      kMultinomial, kNegativeLogLikelihoodLoss, kNonMaxSuppression, kNonZero, kOneHot, kOptional,
      kOptionalGetElement, kOptionalHasElement, kParametricSoftplus, kQuantizeLinear,
      kRMSNormalization, kRandomNormal, kRandomNormalLike, kRandomUniform, kRandomUniformLike,
      kRange, kReduceL1, kReduceL2, kReduceLogSum, kReduceLogSumExp, kReduceMax, kReduceMean,
      kReduceMin, kReduceProd, kReduceSum, kReduceSumSquare, kRegexFullMatch, kResize,
      kReverseSequence, kRoiAlign, kRotaryEmbedding, kScale, kScaledTanh, kSequenceAt,
      kSequenceConstruct, kSequenceEmpty, kSequenceErase, kSequenceInsert, kSequenceLength,
      kSimplifiedLayerNormalization, kSoftmax, kSoftmaxCrossEntropyLoss, kSplitToSequence,
      kStringConcat, kStringNormalizer, kStringSplit, kSwiGLU, kTensorScatter, kTfIdfVectorizer,
      kTopK, kUnique, kUpsample, kMlArrayFeatureExtractor, kMlBinarizer, kMlCastMap,
      kMlCategoryMapper, kMlDictVectorizer, kMlFeatureVectorizer, kMlImputer, kMlLabelEncoder,
      kMlNormalizer, kMlOneHotEncoder, kMlScaler, kMlZipMap, kMsBiasAdd, kMsBiasDropout,
      kMsBiasGelu, kMsBiasSoftmax, kMsBiasSplitGelu, kMsBitmaskBiasDropout, kMsBitmaskDropout,
      kMsCropAndResize, kMsDequantizeLinear, kMsEmbedLayerNormalization, kMsExpandDims, kMsFastGelu,
      kMsGatedRMSNorm, kMsGatherBlockQuantized, kMsGatherND, kMsGelu, kMsGemmaRotaryEmbedding,
      kMsGridSample, kMsGroupNorm, kMsMRotaryEmbedding, kMsMaxpoolWithMask, kMsMurmurHash3,
      kMsNhwcMaxPool, kMsPad, kMsQEmbedLayerNormalization, kMsQLinearAdd, kMsQLinearAveragePool,
      kMsQLinearConcat, kMsQLinearGlobalAveragePool, kMsQLinearLeakyRelu, kMsQLinearMul,
      kMsQLinearReduceMean, kMsQLinearSigmoid, kMsQLinearSoftmax, kMsQLinearWhere,
      kMsQuantizeLinear, kMsQuickGelu, kMsRange, kMsRelativePositionBias, kMsRemovePadding,
      kMsRestorePadding, kMsRotaryEmbedding, kMsSkipGroupNorm, kMsSkipLayerNormalization,
      kMsSkipSimplifiedLayerNormalization, kMsSwiGLU, kMsTrilu, kMsUnfoldTensor, kMsUnique,
      kNchwcAveragePool, kNchwcGlobalAveragePool, kNchwcGlobalMaxPool, kNchwcMaxPool,
      kNchwcReorderInput, kNchwcReorderOutput, kNchwcUpsample,
  };
  // clang-format on
  const ir::OpRow& row = ir::RowOf(primitive.id);
  return primitive.builtin != ir::Builtin::kOperator || primitive.domain == ir::kIntrinsics ||
         row.scalars == ir::Scalars::kWeak || row.agreement == ir::Agreement::kMoves ||
         absl::c_linear_search(kOthers, primitive.id);
}

}  // namespace anfer::analysis
