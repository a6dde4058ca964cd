// The operators of the ONNX standard, and those that ONNX Runtime adds to its default domain.

#include "ir/dialects/dialects.h"

namespace anfer::ir::dialects {
namespace {

constexpr OpRow kOnnxRows[] = {
    OpRow(op::kAbs, "Abs", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kAcos, "Acos", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kAcosh, "Acosh", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kAdd, "Add", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kAffine, "Affine", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kAffineGrid, "AffineGrid", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kAnd, "And", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kArgMax, "ArgMax", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kArgMin, "ArgMin", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kAsin, "Asin", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kAsinh, "Asinh", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kAtan, "Atan", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kAtanh, "Atanh", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kAttention, "Attention", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kAveragePool, "AveragePool", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kBatchNormalization, "BatchNormalization", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kBernoulli, "Bernoulli", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kBitCast, "BitCast", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kBitShift, "BitShift", kPure, kOnData, kWeak, kExact)
        .Modes("direction", "LEFT RIGHT"),
    OpRow(op::kBitwiseAnd, "BitwiseAnd", kPure, kOnData, kWeak, kExact),
    OpRow(op::kBitwiseNot, "BitwiseNot", kPure, kOnData, kWeak, kExact),
    OpRow(op::kBitwiseOr, "BitwiseOr", kPure, kOnData, kWeak, kExact),
    OpRow(op::kBitwiseXor, "BitwiseXor", kPure, kOnData, kWeak, kExact),
    OpRow(op::kBlackmanWindow, "BlackmanWindow", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kCast, "Cast", kPure, kOnData, kWeak, kExact).Modes("round_mode", "up down nearest"),
    OpRow(op::kCastLike, "CastLike", kPure, kOnData, kWeak, kExact)
        .Modes("round_mode", "up down nearest"),
    OpRow(op::kCausalConvWithState, "CausalConvWithState", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("activation", "none silu swish")
        .RevisedIn(29),
    OpRow(op::kCeil, "Ceil", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kCelu, "Celu", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kCenterCropPad, "CenterCropPad", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kClip, "Clip", kPure, kOnData, kWeak, kExact),
    OpRow(op::kCol2Im, "Col2Im", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kCompress, "Compress", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kConcat, "Concat", kPure, kOnSizes, kAsTensors, kMoves),
    OpRow(op::kConcatFromSequence, "ConcatFromSequence", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kConstant, "Constant", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kConstantOfShape, "ConstantOfShape", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kConv, "Conv", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kConvInteger, "ConvInteger", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kConvTranspose, "ConvTranspose", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kCos, "Cos", kPure, kOnSizes, kWeak, kRounds),
    OpRow(op::kCosh, "Cosh", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kCrop, "Crop", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kCumProd, "CumProd", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kCumSum, "CumSum", kPure, kOnData, kAsTensors, kSums),
    OpRow(op::kDFT, "DFT", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kDeformConv, "DeformConv", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kDepthToSpace, "DepthToSpace", kPure, kOnData, kAsTensors, kMoves)
        .Modes("mode", "DCR CRD"),
    OpRow(op::kDequantizeLinear, "DequantizeLinear", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kDet, "Det", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kDiv, "Div", kPure, kUnlessFloats, kWeak, kExact),
    OpRow(op::kDropout, "Dropout", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kDynamicQuantizeLinear, "DynamicQuantizeLinear", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kDynamicSlice, "DynamicSlice", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kEinsum, "Einsum", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kElu, "Elu", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kEqual, "Equal", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kErf, "Erf", kPure, kOnSizes, kWeak, kRounds),
    OpRow(op::kExp, "Exp", kPure, kOnSizes, kWeak, kRounds),
    OpRow(op::kExpand, "Expand", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kEyeLike, "EyeLike", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kFlatten, "Flatten", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kFloor, "Floor", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kGRU, "GRU", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("direction", kDirections)
        .Modes("activations", kActivations),
    OpRow(op::kGather, "Gather", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kGatherElements, "GatherElements", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kGatherND, "GatherND", kPure, kOnData, kAsTensors, kMoves).RevisedIn(29),
    OpRow(op::kGelu, "Gelu", kPure, kOnData, kWeak, kRounds).Modes("approximate", "none tanh"),
    OpRow(op::kGemm, "Gemm", kPure, kOnData, kAsTensors, kRounds).RevisedIn(29),
    OpRow(op::kGlobalAveragePool, "GlobalAveragePool", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kGlobalLpPool, "GlobalLpPool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kGlobalMaxPool, "GlobalMaxPool", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kGreater, "Greater", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kGreaterOrEqual, "GreaterOrEqual", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kGridSample, "GridSample", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("mode", "nearest bilinear bicubic linear@20 cubic@20")
        .Modes("padding_mode", "zeros border reflection"),
    OpRow(op::kGroupNormalization, "GroupNormalization", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kHammingWindow, "HammingWindow", kPure, kOnData, kAsTensors, kUnstated).RevisedIn(29),
    OpRow(op::kHannWindow, "HannWindow", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kHardSigmoid, "HardSigmoid", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kHardSwish, "HardSwish", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kHardmax, "Hardmax", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kIdentity, "Identity", kPure, kOnSizes, kAsTensors, kMoves),
    OpRow(op::kImageDecoder, "ImageDecoder", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("pixel_format", "RGB BGR Grayscale"),
    OpRow(op::kImageScaler, "ImageScaler", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kInstanceNormalization, "InstanceNormalization", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kIsInf, "IsInf", kPure, kOnData, kWeak, kExact),
    OpRow(op::kIsNaN, "IsNaN", kPure, kOnData, kWeak, kExact),
    OpRow(op::kLRN, "LRN", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kLSTM, "LSTM", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("direction", kDirections)
        .Modes("activations", kActivations),
    OpRow(op::kLayerNormalization, "LayerNormalization", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kLeakyRelu, "LeakyRelu", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kLess, "Less", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kLessOrEqual, "LessOrEqual", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kLinearAttention, "LinearAttention", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("update_rule", "linear gated delta gated_delta")
        .RevisedIn(29),
    OpRow(op::kLog, "Log", kPure, kOnSizes, kWeak, kRounds),
    OpRow(op::kLogSoftmax, "LogSoftmax", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kLpNormalization, "LpNormalization", kPure, kOnData, kAsTensors, kRounds)
        .Modes("p", "1 2"),
    OpRow(op::kLpPool, "LpPool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMatMul, "MatMul", kPure, kOnSizes, kAsTensors, kRounds),
    OpRow(op::kMatMulInteger, "MatMulInteger", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMax, "Max", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kMaxPool, "MaxPool", kPure, kOnData, kAsTensors, kRoundsIntegers),
    OpRow(op::kMaxRoiPool, "MaxRoiPool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMaxUnpool, "MaxUnpool", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMean, "Mean", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kMeanVarianceNormalization, "MeanVarianceNormalization", kPure, kOnData, kAsTensors,
          kUnstated)
        .RevisedIn(29),
    OpRow(op::kMelWeightMatrix, "MelWeightMatrix", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMemcpyFromHost, "MemcpyFromHost", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMemcpyToHost, "MemcpyToHost", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMin, "Min", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kMish, "Mish", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kMod, "Mod", kPure, kOnData, kWeak, kExact),
    OpRow(op::kMul, "Mul", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kMultinomial, "Multinomial", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNeg, "Neg", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kNegativeLogLikelihoodLoss, "NegativeLogLikelihoodLoss", kPure, kOnData, kAsTensors,
          kUnstated)
        .Modes("reduction", "none sum mean"),
    OpRow(op::kNonMaxSuppression, "NonMaxSuppression", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kNonZero, "NonZero", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kNot, "Not", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kOneHot, "OneHot", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kOptional, "Optional", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kOptionalGetElement, "OptionalGetElement", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kOptionalHasElement, "OptionalHasElement", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kOr, "Or", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kPRelu, "PRelu", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kPad, "Pad", kPure, kOnData, kAsTensors, kMoves)
        .Modes("mode", "constant reflect edge wrap@19"),
    OpRow(op::kParametricSoftplus, "ParametricSoftplus", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kPow, "Pow", kPure, kOnData, kWeak, kRoundsIntegers),
    OpRow(op::kQLinearConv, "QLinearConv", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kQLinearMatMul, "QLinearMatMul", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kQuantizeLinear, "QuantizeLinear", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kRMSNormalization, "RMSNormalization", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kRNN, "RNN", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("direction", kDirections)
        .Modes("activations", kActivations),
    OpRow(op::kRandomNormal, "RandomNormal", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kRandomNormalLike, "RandomNormalLike", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kRandomUniform, "RandomUniform", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kRandomUniformLike, "RandomUniformLike", kRandom, kOnData, kAsTensors, kUnstated),
    OpRow(op::kRange, "Range", kPure, kOnData, kAsTensors, kSums),
    OpRow(op::kReciprocal, "Reciprocal", kPure, kOnData, kWeak, kExact),
    OpRow(op::kReduceL1, "ReduceL1", kPure, kOnData, kAsTensors, kRoundsIntegers),
    OpRow(op::kReduceL2, "ReduceL2", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kReduceLogSum, "ReduceLogSum", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kReduceLogSumExp, "ReduceLogSumExp", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kReduceMax, "ReduceMax", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kReduceMean, "ReduceMean", kPure, kOnData, kAsTensors, kRoundsIntegers),
    OpRow(op::kReduceMin, "ReduceMin", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kReduceProd, "ReduceProd", kPure, kOnData, kAsTensors, kRoundsIntegers),
    OpRow(op::kReduceSum, "ReduceSum", kPure, kOnData, kAsTensors, kSums),
    OpRow(op::kReduceSumSquare, "ReduceSumSquare", kPure, kOnData, kAsTensors, kRoundsIntegers),
    OpRow(op::kRegexFullMatch, "RegexFullMatch", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kRelu, "Relu", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kReshape, "Reshape", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kResize, "Resize", kPure, kOnData, kAsTensors, kRounds)
        .Modes("coordinate_transformation_mode",
               "align_corners asymmetric half_pixel pytorch_half_pixel tf_crop_and_resize "
               "tf_half_pixel_for_nn half_pixel_symmetric@19")
        .Modes("keep_aspect_ratio_policy", "stretch not_larger not_smaller")
        .Modes("mode", "nearest linear cubic@11")
        .Modes("nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"),
    OpRow(op::kReverseSequence, "ReverseSequence", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kRoiAlign, "RoiAlign", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("coordinate_transformation_mode", "half_pixel output_half_pixel")
        .Modes("mode", "avg max"),
    OpRow(op::kRotaryEmbedding, "RotaryEmbedding", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kRound, "Round", kPure, kOnData, kWeak, kExact),
    OpRow(op::kSTFT, "STFT", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kScale, "Scale", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kScaledTanh, "ScaledTanh", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kScatter, "Scatter", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kScatterElements, "ScatterElements", kPure, kOnData, kAsTensors, kMoves)
        .Modes("reduction", "none add mul max@18 min@18")
        .RevisedIn(29),
    OpRow(op::kScatterND, "ScatterND", kPure, kOnData, kAsTensors, kMoves)
        .Modes("reduction", "none add mul max@18 min@18")
        .RevisedIn(29),
    OpRow(op::kSelu, "Selu", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kSequenceAt, "SequenceAt", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kSequenceConstruct, "SequenceConstruct", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kSequenceEmpty, "SequenceEmpty", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kSequenceErase, "SequenceErase", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kSequenceInsert, "SequenceInsert", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kSequenceLength, "SequenceLength", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kShape, "Shape", kPure, kOnSizes, kAsTensors, kMoves),
    OpRow(op::kShrink, "Shrink", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kSigmoid, "Sigmoid", kPure, kOnSizes, kWeak, kRounds),
    OpRow(op::kSign, "Sign", kPure, kOnData, kWeak, kExact),
    OpRow(op::kSimplifiedLayerNormalization, "SimplifiedLayerNormalization", kPure, kOnData,
          kAsTensors, kUnstated),
    OpRow(op::kSin, "Sin", kPure, kOnSizes, kWeak, kRounds),
    OpRow(op::kSinh, "Sinh", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kSize, "Size", kPure, kOnSizes, kAsTensors, kMoves),
    OpRow(op::kSlice, "Slice", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kSoftmax, "Softmax", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kSoftmaxCrossEntropyLoss, "SoftmaxCrossEntropyLoss", kPure, kOnData, kAsTensors,
          kUnstated)
        .Modes("reduction", "none sum mean"),
    OpRow(op::kSoftplus, "Softplus", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kSoftsign, "Softsign", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kSpaceToDepth, "SpaceToDepth", kPure, kOnData, kAsTensors, kMoves)
        .Modes("mode", "DCR@28 CRD@28"),
    OpRow(op::kSplit, "Split", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kSplitToSequence, "SplitToSequence", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kSqrt, "Sqrt", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kSqueeze, "Squeeze", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kStringConcat, "StringConcat", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kStringNormalizer, "StringNormalizer", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("case_change_action", "LOWER UPPER NONE"),
    OpRow(op::kStringSplit, "StringSplit", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kSub, "Sub", kPure, kOnSizes, kWeak, kExact),
    OpRow(op::kSum, "Sum", kPure, kOnData, kWeak, kSums),
    OpRow(op::kSwiGLU, "SwiGLU", kPure, kOnData, kAsTensors, kRounds),
    OpRow(op::kSwish, "Swish", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kTan, "Tan", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kTanh, "Tanh", kPure, kOnSizes, kWeak, kRounds),
    OpRow(op::kTensorScatter, "TensorScatter", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("mode", "linear circular"),
    OpRow(op::kTfIdfVectorizer, "TfIdfVectorizer", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("mode", "TF IDF TFIDF"),
    OpRow(op::kThresholdedRelu, "ThresholdedRelu", kPure, kOnData, kWeak, kRounds),
    OpRow(op::kTile, "Tile", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kTopK, "TopK", kPure, kOnData, kAsTensors, kExact),
    OpRow(op::kTranspose, "Transpose", kPure, kOnSizes, kAsTensors, kMoves),
    OpRow(op::kTrilu, "Trilu", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kUnique, "Unique", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kUnsqueeze, "Unsqueeze", kPure, kOnData, kAsTensors, kMoves),
    OpRow(op::kUpsample, "Upsample", kPure, kOnData, kAsTensors, kRounds)
        .Modes("mode", "nearest linear bilinear"),
    OpRow(op::kWhere, "Where", kPure, kOnSizes, kWeak, kMoves),
    OpRow(op::kXor, "Xor", kPure, kOnSizes, kWeak, kExact),
    // These run a body, which has traits of its own.
    OpRow(op::kLoop, "Loop", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kScan, "Scan", kPure, kAnyTime, kAsTensors, kUnstated),
    OpRow(op::kSequenceMap, "SequenceMap", kPure, kAnyTime, kAsTensors, kUnstated),
};

constexpr OpRow kMlRows[] = {
    OpRow(op::kMlArrayFeatureExtractor, "ArrayFeatureExtractor", kPure, kOnData, kAsTensors,
          kUnstated),
    OpRow(op::kMlBinarizer, "Binarizer", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlCastMap, "CastMap", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("cast_to", "TO_FLOAT TO_STRING TO_INT64")
        .Modes("map_form", "DENSE SPARSE"),
    OpRow(op::kMlCategoryMapper, "CategoryMapper", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlDictVectorizer, "DictVectorizer", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlFeatureVectorizer, "FeatureVectorizer", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlImputer, "Imputer", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlLabelEncoder, "LabelEncoder", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlLinearClassifier, "LinearClassifier", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlLinearRegressor, "LinearRegressor", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlNormalizer, "Normalizer", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("norm", "MAX L1 L2"),
    OpRow(op::kMlOneHotEncoder, "OneHotEncoder", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlSVMClassifier, "SVMClassifier", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("kernel_type", "LINEAR POLY RBF SIGMOID"),
    OpRow(op::kMlSVMRegressor, "SVMRegressor", kPure, kOnData, kAsTensors, kUnstated)
        .Modes("kernel_type", "LINEAR POLY RBF SIGMOID"),
    OpRow(op::kMlScaler, "Scaler", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlTreeEnsemble, "TreeEnsemble", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kMlTreeEnsembleClassifier, "TreeEnsembleClassifier", kPure, kOnData, kAsTensors,
          kUnstated)
        .Modes("nodes_modes",
               "BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ LEAF"),
    OpRow(op::kMlTreeEnsembleRegressor, "TreeEnsembleRegressor", kPure, kOnData, kAsTensors,
          kUnstated)
        .Modes("nodes_modes", "BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ LEAF")
        .Modes("aggregate_function", "AVERAGE SUM MIN MAX"),
    OpRow(op::kMlZipMap, "ZipMap", kPure, kOnData, kAsTensors, kUnstated),
};

constexpr OpRow kPreviewRows[] = {
    OpRow(op::kPreviewFlexAttention, "FlexAttention", kImpure, kOnData, kAsTensors, kUnstated),
};

constexpr OpRow kTrainingRows[] = {
    OpRow(op::kTrainingAdagrad, "Adagrad", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kTrainingAdam, "Adam", kPure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kTrainingGradient, "Gradient", kImpure, kOnData, kAsTensors, kUnstated),
    OpRow(op::kTrainingMomentum, "Momentum", kPure, kOnData, kAsTensors, kUnstated),
};

}  // namespace

constexpr Dialect kOnnx = {.domain = "",
                           .rows = kOnnxRows,
                           .baseline = 27,
                           .newest = kNewestOpset,
                           .newest_compared = kNewestComparedOpset};
constexpr Dialect kMl = {.domain = "ai.onnx.ml", .rows = kMlRows, .baseline = 5, .newest = 5};
constexpr Dialect kPreview = {.domain = "ai.onnx.preview", .rows = kPreviewRows};
constexpr Dialect kTraining = {.domain = "ai.onnx.preview.training", .rows = kTrainingRows};

}  // namespace anfer::ir::dialects
