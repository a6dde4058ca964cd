// ir::IsRandom.

#include <algorithm>
#include <string_view>
#include <utility>

#include "ir/hash_tables.h"
#include "ir/primitive.h"

namespace anfer::ir {
namespace {

using OperatorName = std::pair<std::string_view, std::string_view>;  // With the domain first.

// By domain, the operators whose results follow from their operands and attributes, and that do
// nothing else. So none draws numbers, writes into an operand, moves data between devices or reads
// the graph around it.
constexpr OperatorName kRepeatable[] = {
    {"",
     "Abs Acos Acosh Add Affine AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh Attention "
     "AveragePool BatchNormalization BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor "
     "BlackmanWindow Cast CastLike CausalConvWithState Ceil Celu CenterCropPad Clip Col2Im "
     "Compress Concat ConcatFromSequence Constant ConstantOfShape Conv ConvInteger ConvTranspose "
     "Cos Cosh CumProd CumSum DFT DeformConv DepthToSpace DequantizeLinear Det Div "
     "DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expand EyeLike Flatten Floor GRU Gather "
     "GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater "
     "GreaterOrEqual GridSample GroupNormalization HammingWindow HannWindow HardSigmoid "
     "HardSwish Hardmax Identity ImageDecoder ImageScaler InstanceNormalization IsInf IsNaN LRN "
     "LSTM LayerNormalization LeakyRelu Less LessOrEqual LinearAttention Log LogSoftmax "
     "LpNormalization LpPool MatMul MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean "
     "MeanVarianceNormalization MelWeightMatrix Min Mish Mod Mul Neg NegativeLogLikelihoodLoss "
     "NonMaxSuppression NonZero Not OneHot Optional OptionalGetElement OptionalHasElement Or "
     "PRelu Pad ParametricSoftplus Pow QLinearConv QLinearMatMul QuantizeLinear RMSNormalization "
     "RNN Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
     "ReduceMin ReduceProd ReduceSum ReduceSumSquare RegexFullMatch Relu Reshape Resize "
     "ReverseSequence RoiAlign RotaryEmbedding Round STFT Scale ScaledTanh Scatter "
     "ScatterElements ScatterND Selu SequenceAt SequenceConstruct SequenceEmpty SequenceErase "
     "SequenceInsert SequenceLength Shape Shrink Sigmoid Sign SimplifiedLayerNormalization Sin "
     "Sinh Size Slice Softmax SoftmaxCrossEntropyLoss Softplus Softsign SpaceToDepth Split "
     "SplitToSequence Sqrt Squeeze StringConcat StringNormalizer StringSplit Sub Sum Swish Tan "
     "Tanh TensorScatter TfIdfVectorizer ThresholdedRelu Tile TopK Transpose Trilu Unique "
     "Unsqueeze Upsample Where Xor"},
    {"ai.onnx.ml",
     "ArrayFeatureExtractor Binarizer CastMap CategoryMapper DictVectorizer FeatureVectorizer "
     "Imputer LabelEncoder LinearClassifier LinearRegressor Normalizer OneHotEncoder "
     "SVMClassifier SVMRegressor Scaler TreeEnsemble TreeEnsembleClassifier "
     "TreeEnsembleRegressor ZipMap"},
    {"ai.onnx.preview.training", "Adagrad Adam Momentum"},
    {"com.microsoft",
     "Attention BiasAdd BiasGelu BiasSoftmax BiasSplitGelu CDist CausalConvWithState "
     "DequantizeLinear DynamicQuantizeLSTM DynamicQuantizeMatMul EmbedLayerNormalization "
     "ExpandDims FastGelu FusedConv FusedGemm FusedMatMul FusedMatMulActivation "
     "GatedRelativePositionBias GatherBlockQuantized GatherND Gelu GemmFastGelu "
     "GemmaRotaryEmbedding GridSample GroupNorm GroupQueryAttention Inverse LinearAttention "
     "LongformerAttention MRotaryEmbedding MatMulBnb4 MatMulInteger16 MatMulIntegerToFloat "
     "MatMulNBits MoE MultiHeadAttention NhwcConv NhwcFusedConv NhwcMaxPool PackedAttention "
     "PackedMultiHeadAttention QAttention QEmbedLayerNormalization QGemm QLinearAdd "
     "QLinearAveragePool QLinearConcat QLinearConv QLinearGlobalAveragePool QLinearLeakyRelu "
     "QLinearMul QLinearReduceMean QLinearSigmoid QLinearSoftmax QLinearWhere QMoE "
     "QuantizeLinear QuickGelu Range RelativePositionBias RemovePadding RestorePadding "
     "RotaryEmbedding SkipGroupNorm SkipLayerNormalization SkipSimplifiedLayerNormalization "
     "TransposeMatMul Trilu"},
};

HashSet<OperatorName> RepeatableOperators() {
  HashSet<OperatorName> operators;
  for (auto [domain, names] : kRepeatable) {
    while (!names.empty()) {
      const std::string_view name = names.substr(0, names.find(' '));
      operators.emplace(domain, name);
      names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
  }
  return operators;
}

}  // namespace

// The builtins and anfer's own operators state their side effects in their own tables.
bool IsRandom(const Primitive& primitive) {
  if (primitive.builtin != Builtin::kOperator || primitive.domain == kIntrinsics) return false;
  static const HashSet<OperatorName> repeatable = RepeatableOperators();
  return !repeatable.contains(OperatorName(primitive.domain, primitive.name));
}

}  // namespace anfer::ir
