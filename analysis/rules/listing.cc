#include "analysis/rules/listing.h"

#include <algorithm>
#include <array>
#include <string>

#include "analysis/rules/op_def.h"
#include "analysis/rules/rule.h"

namespace anfer::analysis {
namespace {

// Values that a text attribute may have from some version on. Lists are separated by spaces, and
// "*" stands for any word.
struct TextValues {
  std::string_view operators;
  std::string_view attributes;
  std::string_view values;
  int since = 1;
};

constexpr TextValues kTextValues[] = {
    {"*", "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER"},
    {"*", "post_transform", "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"},
    {"*",
     "cats_strings classes_strings classlabels_strings default_string delimiter equation "
     "keys_strings locale pattern pool_strings stopwords string_vocabulary value_string "
     "value_strings values_strings",
     "*"},
    {"BitShift", "direction", "LEFT RIGHT"},
    {"Cast CastLike", "round_mode", "up down nearest"},
    {"CastMap", "cast_to", "TO_FLOAT TO_STRING TO_INT64"},
    {"CastMap", "map_form", "DENSE SPARSE"},
    {"CausalConvWithState", "activation", "none silu swish"},
    {"DepthToSpace", "mode", "DCR CRD"},
    {"DynamicQuantizeLSTM GRU LSTM RNN", "direction", "forward reverse bidirectional"},
    {"DynamicQuantizeLSTM FusedConv FusedGemm GRU LSTM NhwcFusedConv RNN", "activation activations",
     "Affine Clip Elu HardSigmoid LeakyRelu Relu ScaledTanh Sigmoid Softplus Softsign Tanh "
     "ThresholdedRelu"},
    {"Gelu", "approximate", "none tanh"},
    {"GridSample", "mode", "nearest bilinear bicubic"},
    {"GridSample", "mode", "linear cubic", 20},
    {"GridSample", "padding_mode", "zeros border reflection"},
    {"ImageDecoder", "pixel_format", "RGB BGR Grayscale"},
    {"LinearAttention", "update_rule", "linear gated delta gated_delta"},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "reduction", "none sum mean"},
    {"Normalizer", "norm", "MAX L1 L2"},
    {"Pad", "mode", "constant reflect edge"},
    {"Pad", "mode", "wrap", 19},
    {"Resize", "coordinate_transformation_mode",
     "align_corners asymmetric half_pixel pytorch_half_pixel tf_crop_and_resize "
     "tf_half_pixel_for_nn"},
    {"Resize", "coordinate_transformation_mode", "half_pixel_symmetric", 19},
    {"Resize", "keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
    {"Resize", "mode", "nearest linear"},
    {"Resize", "mode", "cubic", 11},
    {"Resize", "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
    {"RoiAlign", "coordinate_transformation_mode", "half_pixel output_half_pixel"},
    {"RoiAlign", "mode", "avg max"},
    {"SVMClassifier SVMRegressor", "kernel_type", "LINEAR POLY RBF SIGMOID"},
    {"ScatterElements ScatterND", "reduction", "none add mul"},
    {"ScatterElements ScatterND", "reduction", "max min", 18},
    {"StringNormalizer", "case_change_action", "LOWER UPPER NONE"},
    {"TensorScatter", "mode", "linear circular"},
    {"TfIdfVectorizer", "mode", "TF IDF TFIDF"},
    {"TreeEnsembleClassifier TreeEnsembleRegressor", "nodes_modes",
     "BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ LEAF"},
    {"TreeEnsembleRegressor", "aggregate_function", "AVERAGE SUM MIN MAX"},
    {"Upsample", "mode", "nearest linear bilinear"},
};

// Integer attributes, by the values that they may have.
struct IntegerValues {
  std::string_view attributes;
  int64_t lowest;
  int64_t highest;
};

constexpr IntegerValues kIntegerValues[] = {
    // Runtimes disagree on whether any other number is true.
    {"across_channels align_corners allowzero antialias broadcast ceil_mode center_point_box "
     "channels_last count_include_pad detect_negative detect_positive do_rotary exclude_outside "
     "exclusive fmod input_forget interleaved inverse is_case_sensitive is_causal is_test keepdims "
     "largest layout linear_before_reset new_axis noop_with_empty_axes normalize_variance onesided "
     "past_present_share_buffer periodic reverse saturate select_last_index sorted spatial "
     "storage_order training_mode transA transB transBatchA transBatchB unidirectional upper",
     0, 1},
    {"dtype output_datatype output_dtype precision softmax_precision stash_type to", 0,
     ir::kDTypeCount - 1},
    {"qk_matmul_output_mode", 0, 3},
};

// The operators that each newer set revises. Set 28 also lets Cast, DequantizeLinear and
// QuantizeLinear take six-bit floats, and restates DepthToSpace; none of that changes a result.
constexpr std::array<std::string_view, kNewestComparedOpset - ir::kNewestOpset> kRevised = {
    "BitShift Celu Compress Einsum Mod OneHot Optional OptionalGetElement OptionalHasElement "
    "ReduceLogSum ReduceLogSumExp ReverseSequence SpaceToDepth Unique",
    "CausalConvWithState GatherND Gemm HammingWindow LinearAttention MeanVarianceNormalization "
    "ScatterElements ScatterND",
};

bool HasWord(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::string_view next = TakeWord(words);
    if (next == word || next == "*") return true;
  }
  return false;
}

// Tools keep notes of their own under names with leading underscores.
bool IsNote(const ir::Attribute& attribute) { return attribute.name.starts_with('_'); }

bool IsListedText(const ir::Primitive& primitive, std::string_view name, std::string_view text) {
  return std::any_of(std::begin(kTextValues), std::end(kTextValues), [&](const TextValues& row) {
    return row.since <= primitive.version && HasWord(row.attributes, name) &&
           HasWord(row.operators, primitive.name) && HasWord(row.values, text);
  });
}

bool IsListedInteger(const ir::Primitive& primitive, std::string_view name, int64_t number) {
  if (primitive.name == "LpNormalization" && name == "p") return number == 1 || number == 2;
  return std::all_of(
      std::begin(kIntegerValues), std::end(kIntegerValues), [&](const IntegerValues& row) {
        return (number >= row.lowest && number <= row.highest) || !HasWord(row.attributes, name);
      });
}

bool HasListedValue(const ir::Primitive& primitive, const ir::Attribute& attribute) {
  const auto is_listed = [&](const std::string& text) {
    return IsListedText(primitive, attribute.name, text);
  };
  if (const auto* text = std::get_if<std::string>(&attribute.value)) return is_listed(*text);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute.value))
    return std::all_of(texts->begin(), texts->end(), is_listed);
  const auto* number = std::get_if<int64_t>(&attribute.value);
  return number == nullptr || IsListedInteger(primitive, attribute.name, *number);
}

}  // namespace

bool NamesEveryAttribute(const Signature& signature, const ir::Primitive& primitive) {
  const auto is_named = [&](const ir::Attribute& attribute) {
    for (std::string_view rest = signature.attributes; !rest.empty();) {
      const std::string_view word = TakeWord(rest);
      if (word.substr(0, word.find(':')) == attribute.name) return true;
    }
    return IsNote(attribute);
  };
  return std::all_of(primitive.attributes.begin(), primitive.attributes.end(), is_named);
}

bool IsUnchangedInNewerOpset(const ir::Primitive& primitive) {
  return primitive.version <= kNewestComparedOpset &&
         std::none_of(kRevised.begin(), kRevised.begin() + (primitive.version - ir::kNewestOpset),
                      [&](std::string_view names) { return HasWord(names, primitive.name); }) &&
         std::all_of(primitive.attributes.begin(), primitive.attributes.end(),
                     [&](const ir::Attribute& each) {
                       return IsNote(each) || HasListedValue(primitive, each);
                     });
}

bool IsListed(const ir::Primitive& primitive) {
  const OpDef* row = FindRule(primitive);
  if (row == nullptr) return false;
  // anfer's own operators have no signatures.
  if (primitive.domain == ir::kIntrinsics) return true;
  return NamesEveryAttribute(*row->signature, primitive) &&
         std::all_of(primitive.attributes.begin(), primitive.attributes.end(),
                     [&](const ir::Attribute& each) {
                       return IsNote(each) || HasListedValue(primitive, each);
                     });
}

Truth TakesValue(std::string_view name, int opset, const ValueTable& values, ValueId id) {
  const OpDef* row = FindRule({.name = std::string(name), .version = opset});
  const AbstractValue* value = &values[id];
  TypeSet needed = 0;
  if (value->kind == ValueKind::kOptional) {
    needed |= kOptionalTypes;
    if (!value->children.empty()) value = &values[value->children[0]];
  }
  if (value->kind == ValueKind::kList || value->kind == ValueKind::kOpenList) {
    needed |= kSequenceTypes;
    if (!value->children.empty()) value = &values[value->children[0]];
  }
  // Sequences and optionals hold only the dtypes that came before bfloat16.
  if (row == nullptr || value->is_sparse || value->kind == ValueKind::kMap ||
      (needed != 0 && value->dtype >= ir::DType::kBFloat16)) {
    return Truth::kNo;
  }
  if (value->dtype != ir::DType::kUnknown) needed |= TypeSetOf(value->dtype);
  if ((row->signature->types[0] & needed) != needed) return Truth::kNo;
  return value->dtype != ir::DType::kUnknown ? Truth::kYes : Truth::kUnknown;
}

}  // namespace anfer::analysis
