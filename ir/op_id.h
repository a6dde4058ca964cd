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
  kAccumulate, kAt, kCheck, kCopy, kDetach, kDim, kDivide, kExtents, kFill, kFloorDiv, kGradient,
  kItem, kLength, kList, kOpaque, kOrZeros, kPick, kPut, kRoundTo, kSame, kShiftLeft, kShiftRight,
  kSplice, kSpread, kSumTo, kUnpick, kUnwrap, kVariable, kVector,
  // ai.onnx
  kAbs, kAcos, kAcosh, kAdd, kAffine, kAffineGrid, kAnd, kArgMax, kArgMin, kAsin, kAsinh, kAtan,
  kAtanh, kAttention, kAveragePool, kBatchNormalization, kBernoulli, kBitCast, kBitShift,
  kBitwiseAnd, kBitwiseNot, kBitwiseOr, kBitwiseXor, kBlackmanWindow, kCast, kCastLike,
  kCausalConvWithState, kCeil, kCelu, kCenterCropPad, kClip, kCol2Im, kCompress, kConcat,
  kConcatFromSequence, kConstant, kConstantOfShape, kConv, kConvInteger, kConvTranspose, kCos,
  kCosh, kCumProd, kCumSum, kDFT, kDeformConv, kDepthToSpace, kDequantizeLinear, kDet, kDiv,
  kDropout, kDynamicQuantizeLinear, kEinsum, kElu, kEqual, kErf, kExp, kExpand, kEyeLike, kFlatten,
  kFloor, kGRU, kGather, kGatherElements, kGatherND, kGelu, kGemm, kGlobalAveragePool,
  kGlobalLpPool, kGlobalMaxPool, kGreater, kGreaterOrEqual, kGridSample, kGroupNormalization,
  kHammingWindow, kHannWindow, kHardSigmoid, kHardSwish, kHardmax, kIdentity, kImageDecoder,
  kImageScaler, kInstanceNormalization, kIsInf, kIsNaN, kLRN, kLSTM, kLayerNormalization,
  kLeakyRelu, kLess, kLessOrEqual, kLinearAttention, kLog, kLogSoftmax, kLpNormalization, kLpPool,
  kMatMul, kMatMulInteger, kMax, kMaxPool, kMaxRoiPool, kMaxUnpool, kMean,
  kMeanVarianceNormalization, kMelWeightMatrix, kMemcpyFromHost, kMemcpyToHost, kMin, kMish, kMod,
  kMul, kMultinomial, kNeg, kNegativeLogLikelihoodLoss, kNonMaxSuppression, kNonZero, kNot, kOneHot,
  kOptional, kOptionalGetElement, kOptionalHasElement, kOr, kPRelu, kPad, kParametricSoftplus, kPow,
  kQLinearConv, kQLinearMatMul, kQuantizeLinear, kRMSNormalization, kRNN, kRandomNormal,
  kRandomNormalLike, kRandomUniform, kRandomUniformLike, kRange, kReciprocal, kReduceL1, kReduceL2,
  kReduceLogSum, kReduceLogSumExp, kReduceMax, kReduceMean, kReduceMin, kReduceProd, kReduceSum,
  kReduceSumSquare, kRegexFullMatch, kRelu, kReshape, kResize, kReverseSequence, kRoiAlign,
  kRotaryEmbedding, kRound, kSTFT, kScale, kScaledTanh, kScatter, kScatterElements, kScatterND,
  kSelu, kSequenceAt, kSequenceConstruct, kSequenceEmpty, kSequenceErase, kSequenceInsert,
  kSequenceLength, kShape, kShrink, kSigmoid, kSign, kSimplifiedLayerNormalization, kSin, kSinh,
  kSize, kSlice, kSoftmax, kSoftmaxCrossEntropyLoss, kSoftplus, kSoftsign, kSpaceToDepth, kSplit,
  kSplitToSequence, kSqrt, kSqueeze, kStringConcat, kStringNormalizer, kStringSplit, kSub, kSum,
  kSwish, kTan, kTanh, kTensorScatter, kTfIdfVectorizer, kThresholdedRelu, kTile, kTopK, kTranspose,
  kTrilu, kUnique, kUnsqueeze, kUpsample, kWhere, kXor,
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
  kMsAttention, kMsBiasAdd, kMsBiasDropout, kMsBiasGelu, kMsBiasSoftmax, kMsBiasSplitGelu, kMsCDist,
  kMsCausalConvWithState, kMsDecoderMaskedMultiHeadAttention, kMsDequantizeLinear,
  kMsDynamicQuantizeLSTM, kMsDynamicQuantizeMatMul, kMsEmbedLayerNormalization, kMsExpandDims,
  kMsFastGelu, kMsFusedConv, kMsFusedGemm, kMsFusedMatMul, kMsFusedMatMulActivation,
  kMsGatedRelativePositionBias, kMsGatherBlockQuantized, kMsGatherND, kMsGelu, kMsGemmFastGelu,
  kMsGemmaRotaryEmbedding, kMsGridSample, kMsGroupNorm, kMsGroupQueryAttention, kMsInverse,
  kMsLinearAttention, kMsLongformerAttention, kMsMRotaryEmbedding, kMsMatMulBnb4,
  kMsMatMulInteger16, kMsMatMulIntegerToFloat, kMsMatMulNBits, kMsMoE, kMsMultiHeadAttention,
  kMsNhwcConv, kMsNhwcFusedConv, kMsNhwcMaxPool, kMsPackedAttention, kMsPackedMultiHeadAttention,
  kMsPagedAttention, kMsQAttention, kMsQEmbedLayerNormalization, kMsQGemm, kMsQLinearAdd,
  kMsQLinearAveragePool, kMsQLinearConcat, kMsQLinearConv, kMsQLinearGlobalAveragePool,
  kMsQLinearLeakyRelu, kMsQLinearMul, kMsQLinearReduceMean, kMsQLinearSigmoid, kMsQLinearSoftmax,
  kMsQLinearWhere, kMsQMoE, kMsQuantizeLinear, kMsQuickGelu, kMsRange, kMsRelativePositionBias,
  kMsRemovePadding, kMsRestorePadding, kMsRotaryEmbedding, kMsSkipGroupNorm,
  kMsSkipLayerNormalization, kMsSkipSimplifiedLayerNormalization, kMsSparseAttention,
  kMsTransposeMatMul, kMsTrilu,
  // Any operator of the numpy dialect.
  kNumpyComposite,
  // For a row that no code refers to. The registry numbers such rows from here on.
  kUnnamed,
};
// clang-format on

}  // namespace anfer::ir

// The ids under their short names, such as op::kMul.
namespace anfer::op {
using enum ir::OpId;
}  // namespace anfer::op
