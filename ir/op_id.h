#pragma once

#include <cstdint>

namespace anfer::ir {

// Identifies a row of the operator registry, which ir/dialects/ holds.
// clang-format off
enum class OpId : uint16_t {
  // Any operator, or version of one, that has no row.
  kUnknown,
  // The builtins, in the order of ir::Builtin. The last three belong to ai.onnx.
  kTuple, kGetItem, kKeyword, kPartial, kSwitch, kSwitchLayer, kDispatch, kRef, kLoad, kAssign,
  kPrint, kAssert, kDepend, kUpdateState, kOrder, kFail, kLoop, kScan, kSequenceMap,
  // anfer
  kAccumulate, kAt, kCheck, kCholesky, kCopy, kDetach, kDiagonal, kDim, kDivide, kExtents, kFill,
  kFloorDiv, kGradient, kItem, kLength, kList, kNew, kOpaque, kOrZeros, kPick, kPut, kRead,
  kRoundTo, kSame, kShiftLeft, kShiftRight, kSolve, kSplice, kSpread, kSumTo, kUnpick, kUnwrap,
  kVariable, kVector, kWrite,
  // ai.onnx
  kAbs, kAcos, kAcosh, kAdd, kAffine, kAffineGrid, kAnd, kArgMax, kArgMin, kAsin, kAsinh, kAtan,
  kAtanh, kAttention, kAveragePool, kBatchNormalization, kBernoulli, kBitCast, kBitShift,
  kBitwiseAnd, kBitwiseNot, kBitwiseOr, kBitwiseXor, kBlackmanWindow, kCast, kCastLike,
  kCausalConvWithState, kCeil, kCelu, kCenterCropPad, kClip, kCol2Im, kCompress, kConcat,
  kConcatFromSequence, kConstant, kConstantOfShape, kConv, kConvInteger, kConvTranspose, kCos,
  kCosh, kCrop, kCumProd, kCumSum, kDFT, kDeformConv, kDepthToSpace, kDequantizeLinear, kDet, kDiv,
  kDropout, kDynamicQuantizeLinear, kDynamicSlice, kEinsum, kElu, kEqual, kErf, kExp, kExpand,
  kEyeLike, kFlatten, kFloor, kGRU, kGather, kGatherElements, kGatherND, kGelu, kGemm,
  kGlobalAveragePool, kGlobalLpPool, kGlobalMaxPool, kGreater, kGreaterOrEqual, kGridSample,
  kGroupNormalization, kHammingWindow, kHannWindow, kHardSigmoid, kHardSwish, kHardmax, kIdentity,
  kImageDecoder, kImageScaler, kInstanceNormalization, kIsInf, kIsNaN, kLRN, kLSTM,
  kLayerNormalization, kLeakyRelu, kLess, kLessOrEqual, kLinearAttention, kLog, kLogSoftmax,
  kLpNormalization, kLpPool, kMatMul, kMatMulInteger, kMax, kMaxPool, kMaxRoiPool, kMaxUnpool,
  kMean, kMeanVarianceNormalization, kMelWeightMatrix, kMemcpyFromHost, kMemcpyToHost, kMin, kMish,
  kMod, kMul, kMultinomial, kNeg, kNegativeLogLikelihoodLoss, kNonMaxSuppression, kNonZero, kNot,
  kOneHot, kOptional, kOptionalGetElement, kOptionalHasElement, kOr, kPRelu, kPad,
  kParametricSoftplus, kPow, kQLinearConv, kQLinearMatMul, kQuantizeLinear, kRMSNormalization, kRNN,
  kRandomNormal, kRandomNormalLike, kRandomUniform, kRandomUniformLike, kRange, kReciprocal,
  kReduceL1, kReduceL2, kReduceLogSum, kReduceLogSumExp, kReduceMax, kReduceMean, kReduceMin,
  kReduceProd, kReduceSum, kReduceSumSquare, kRegexFullMatch, kRelu, kReshape, kResize,
  kReverseSequence, kRoiAlign, kRotaryEmbedding, kRound, kSTFT, kScale, kScaledTanh, kScatter,
  kScatterElements, kScatterND, kSelu, kSequenceAt, kSequenceConstruct, kSequenceEmpty,
  kSequenceErase, kSequenceInsert, kSequenceLength, kShape, kShrink, kSigmoid, kSign,
  kSimplifiedLayerNormalization, kSin, kSinh, kSize, kSlice, kSoftmax, kSoftmaxCrossEntropyLoss,
  kSoftplus, kSoftsign, kSpaceToDepth, kSplit, kSplitToSequence, kSqrt, kSqueeze, kStringConcat,
  kStringNormalizer, kStringSplit, kSub, kSum, kSwiGLU, kSwish, kTan, kTanh, kTensorScatter,
  kTfIdfVectorizer, kThresholdedRelu, kTile, kTopK, kTranspose, kTrilu, kUnique, kUnsqueeze,
  kUpsample, kWhere, kXor,
  // ai.onnx.ml
  kMlArrayFeatureExtractor, kMlBinarizer, kMlCastMap, kMlCategoryMapper, kMlDictVectorizer,
  kMlFeatureVectorizer, kMlImputer, kMlLabelEncoder, kMlLinearClassifier, kMlLinearRegressor,
  kMlNormalizer, kMlOneHotEncoder, kMlSVMClassifier, kMlSVMRegressor, kMlScaler, kMlTreeEnsemble,
  kMlTreeEnsembleClassifier, kMlTreeEnsembleRegressor, kMlZipMap,
  // ai.onnx.preview
  kPreviewFlexAttention,
  // ai.onnx.preview.training
  kTrainingAdagrad, kTrainingAdam, kTrainingGradient, kTrainingMomentum,
  // com.microsoft
  kMsAttention, kMsAttnLSTM, kMsBeamSearch, kMsBiasAdd, kMsBiasDropout, kMsBiasGelu, kMsBiasSoftmax,
  kMsBiasSplitGelu, kMsBifurcationDetector, kMsBitmaskBiasDropout, kMsBitmaskDropout,
  kMsBranchwiseRMSNorm, kMsCDist, kMsCausalConvWithState, kMsConvTransposeWithDynamicPads,
  kMsCropAndResize, kMsDecoderAttention, kMsDecoderMaskedMultiHeadAttention,
  kMsDecoderMaskedSelfAttention, kMsDequantizeLinear, kMsDequantizeWithOrder,
  kMsDynamicQuantizeLSTM, kMsDynamicQuantizeMatMul, kMsDynamicSparseAttention,
  kMsDynamicTimeWarping, kMsEmbedLayerNormalization, kMsEngramGate, kMsExpandDims, kMsFastGelu,
  kMsFusedConv, kMsFusedGemm, kMsFusedMatMul, kMsFusedMatMulActivation, kMsGatedDeltaNet,
  kMsGatedRMSNorm, kMsGatedRelativePositionBias, kMsGatherBlockQuantized, kMsGatherND,
  kMsGatherPacked, kMsGelu, kMsGemmFastGelu, kMsGemmFloat8, kMsGemmaRotaryEmbedding,
  kMsGreedySearch, kMsGridSample, kMsGroupNorm, kMsGroupQueryAttention,
  kMsHyperConnectionLowRankMix, kMsHyperConnectionPostMix, kMsHyperConnectionPreMix, kMsInverse,
  kMsLinearAttention, kMsLinearAttentionGate, kMsLongformerAttention, kMsMRotaryEmbedding,
  kMsMatMulBlockQuantizedFp4Weight, kMsMatMulBlockQuantizedFp8Weight, kMsMatMulBnb4, kMsMatMulFpQ4,
  kMsMatMulInteger16, kMsMatMulIntegerToFloat, kMsMatMulNBits, kMsMatMulNBitsMlp,
  kMsMatMulNBitsQLoRA, kMsMatMulNBitsQkv, kMsMatMulPacked, kMsMaxpoolWithMask, kMsMoE,
  kMsMoEGroupRouter, kMsMoEPacked, kMsMultiHeadAttention, kMsMurmurHash3, kMsNGramHashMapping,
  kMsNGramRepeatBlock, kMsNhwcConv, kMsNhwcFusedConv, kMsNhwcMaxPool, kMsPackedAttention,
  kMsPackedMultiHeadAttention, kMsPad, kMsPagedAttention, kMsQAttention,
  kMsQEmbedLayerNormalization, kMsQGemm, kMsQLinearAdd, kMsQLinearAveragePool, kMsQLinearConcat,
  kMsQLinearConv, kMsQLinearGlobalAveragePool, kMsQLinearLeakyRelu, kMsQLinearMul,
  kMsQLinearReduceMean, kMsQLinearSigmoid, kMsQLinearSoftmax, kMsQLinearWhere, kMsQMoE,
  kMsQOrderedAttention, kMsQOrderedGelu, kMsQOrderedLayerNormalization,
  kMsQOrderedLongformerAttention, kMsQOrderedMatMul, kMsQuantizeLinear, kMsQuantizeWithOrder,
  kMsQuickGelu, kMsRMSNormRotary, kMsRange, kMsRelativePositionBias, kMsRemovePadding,
  kMsRestorePadding, kMsRotaryEmbedding, kMsRouterGateUpProj, kMsSampleOp, kMsSampling,
  kMsScaledSiLU, kMsSkipGroupNorm, kMsSkipLayerNormalization, kMsSkipSimplifiedLayerNormalization,
  kMsSparseAttention, kMsSparsePagedAttention, kMsSparseToDenseMatMul, kMsSwiGLU, kMsTokenizer,
  kMsTransposeMatMul, kMsTrilu, kMsUnfoldTensor, kMsUnique, kMsVarlenCausalConvWithState,
  kMsVarlenNGramHashMapping, kMsWhisperBeamSearch, kMsWordConvEmbedding,
  // com.microsoft.nchwc
  kNchwcAveragePool, kNchwcConv, kNchwcGlobalAveragePool, kNchwcGlobalMaxPool, kNchwcMaxPool,
  kNchwcReorderInput, kNchwcReorderOutput, kNchwcUpsample,
  // For a row that no code refers to. The registry numbers such rows from here on.
  kUnnamed,
};
// clang-format on

}  // namespace anfer::ir

// The ids under their short names, such as op::kMul.
namespace anfer::op {
using enum ir::OpId;
}  // namespace anfer::op
