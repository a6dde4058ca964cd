// The operators of classical machine learning, ai.onnx.ml.

#include <fmt/format.h>

#include <numeric>

#include "analysis/domain/value_table.h"
#include "analysis/rules/op_context.h"
#include "ir/signature.h"

namespace anfer::analysis {
namespace {

using ir::DType;

// Lists that describe the same things, one entry each.
void RequireSameLengths(OpContext& op, std::string_view first, std::string_view others) {
  while (!others.empty()) {
    const std::string_view other = ir::TakeWord(others);
    if (op.Length(other) == op.Length(first)) continue;
    op.Refuse("attribute", fmt::format("attribute '{}' has {} entries, but '{}' has {}", other,
                                       op.Length(other), first, op.Length(first)));
  }
}

// Of a tensor attribute that is present.
void RequireDType(OpContext& op, std::string_view name, DType dtype) {
  const auto* tensor = std::get_if<ir::TensorLiteral>(op.Attribute(name));
  if (tensor == nullptr || dtype == DType::kUnknown || tensor->dtype == dtype) return;
  op.Refuse("attribute", fmt::format("attribute '{}' must be of {}", name, ir::LongName(dtype)));
}

// A vector is one sample.
Size SampleCount(OpContext& op) {
  const Tensor& x = op.In(0);
  if (!x.has_rank) return {};
  return x.rank() < 2 ? 1 : x.shape[0];
}

int64_t ClassCount(const OpContext& op) {
  return op.Length("classlabels_strings") + op.Length("classlabels_ints") +
         op.Length("classlabels_int64s");
}

DType LabelType(const OpContext& op) {
  return op.Length("classlabels_strings") > 0 ? DType::kString : DType::kInt64;
}

void ReturnClassified(OpContext& op, Size scores) {
  op.Return({SampleCount(op)}).dtype = LabelType(op);
  op.Return(1, {SampleCount(op), scores});
}

void InferLinearClassifier(OpContext& op) {
  // One hyperplane gives scores for two classes.
  const int64_t planes = op.Length("intercepts");
  const int64_t classes = ClassCount(op);
  ReturnClassified(op, planes == classes || (planes == 1 && classes == 2) ? classes : Size());
}

void InferSvmClassifier(OpContext& op) {
  // Without probabilities, ONNX Runtime scores each pair of classes.
  const int64_t classes = ClassCount(op);
  const bool scores_pairs = op.Length("vectors_per_class") > 0 && op.Length("prob_a") == 0;
  ReturnClassified(op, classes < 2 || (scores_pairs && classes > 3) ? Size() : classes);
}

void InferTreeClassifier(OpContext& op) { ReturnClassified(op, ClassCount(op)); }
void InferLinearRegressor(OpContext& op) {
  op.Return({SampleCount(op), op.Positive("targets", 1)});
}
void InferSvmRegressor(OpContext& op) { op.Return({SampleCount(op), 1}); }

void InferTreeRegressor(OpContext& op) {
  op.Return({SampleCount(op), op.HasAttribute("n_targets") ? op.Positive("n_targets") : Size()});
}

void InferTreeEnsemble(OpContext& op) {
  RequireSameLengths(op, "nodes_splits",
                     "nodes_featureids nodes_modes nodes_truenodeids nodes_falsenodeids "
                     "nodes_trueleafs nodes_falseleafs");
  RequireSameLengths(op, "leaf_weights", "leaf_targetids");
  RequireDType(op, "nodes_splits", op.In(0).dtype);
  RequireDType(op, "leaf_weights", op.In(0).dtype);
  InferTreeRegressor(op);
}

// ONNX Runtime turns a vector into a matrix of one row.
void InferArrayFeatureExtractor(OpContext& op) {
  Shape shape = op.ShapeOfAtLeast(0, 1);
  shape.back() = op.In(1).count();
  op.Return(shape.size() == 1 ? Shape{1, shape[0]} : shape);
}

void InferOneHotEncoder(OpContext& op) {
  if ((op.Length("cats_int64s") > 0) == (op.Length("cats_strings") > 0)) {
    op.Refuse("attribute", "exactly one of 'cats_int64s' and 'cats_strings' must be given");
  }
  op.Return(Joined(op.ShapeOf(0), {op.Length("cats_int64s") + op.Length("cats_strings")}));
}

void InferFeatureVectorizer(OpContext& op) {
  const std::span<const int64_t> widths = op.Ints("inputdimensions");
  op.Return({SampleCount(op), std::accumulate(widths.begin(), widths.end(), Size(0))});
}

void SwapStringsAndIntegers(OpContext& op) {
  const DType from = op.In(0).dtype;
  op.ReturnLike(0);
  if (from != DType::kUnknown)
    op.Out().dtype = from == DType::kString ? DType::kInt64 : DType::kString;
}

void InferCategoryMapper(OpContext& op) {
  if (!op.HasAttribute("cats_int64s")) op.Refuse("attribute", "attribute 'cats_int64s' is missing");
  RequireSameLengths(op, "cats_int64s", "cats_strings");
  SwapStringsAndIntegers(op);
}

void InferLabelEncoder(OpContext& op) {
  if (op.version() < 2) return SwapStringsAndIntegers(op);
  DType& dtype = op.ReturnLike(0).dtype;
  if (op.HasAttribute("values_strings")) dtype = DType::kString;
  if (op.HasAttribute("values_int64s")) dtype = DType::kInt64;
  if (op.HasAttribute("values_floats")) dtype = DType::kFloat32;
  if (const auto* values = std::get_if<ir::TensorLiteral>(op.Attribute("values_tensor"))) {
    dtype = values->dtype;
  }
  RequireDType(op, "default_tensor", dtype);
  if (op.Length("default_tensor") > 1) {
    op.Refuse("attribute", "attribute 'default_tensor' must hold one element");
  }
}

void InferCastMap(OpContext& op) {
  const std::string_view to = op.Choice("cast_to", "TO_FLOAT TO_STRING TO_INT64");
  const bool is_dense = op.Choice("map_form", "DENSE SPARSE") == "DENSE";
  op.Return({1, is_dense ? op.Fresh("key_count") : op.Int("max_map", 1)}).dtype =
      to == "TO_FLOAT"    ? DType::kFloat32
      : to == "TO_STRING" ? DType::kString
                          : DType::kInt64;
}

void InferDictVectorizer(OpContext& op) {
  const AbstractValue& map = op.values()[op.ValueOf(0)];
  Tensor& result = op.Return({1, op.Length("string_vocabulary") + op.Length("int64_vocabulary")});
  if (map.kind == ValueKind::kMap) result.dtype = op.values()[map.children[0]].dtype;
}

void InferZipMap(OpContext& op) {
  ValueTable& values = op.values();
  if (op.In(0).rank() > 0) op.RequireEqual(op.In(0).shape.back(), ClassCount(op));
  const ValueId score = values.Tensor(DType::kFloat32, {});
  const ValueId map =
      values.Intern({.kind = ValueKind::kMap, .dtype = LabelType(op), .children = {&score, 1}});
  op.ReturnValue(values.OpenList(map, SampleCount(op).Id(values.sizes())));
}

constexpr OpRule kMlRules[] = {
    {op::kMlLinearClassifier, InferLinearClassifier},
    {op::kMlSVMClassifier, InferSvmClassifier},
    {op::kMlTreeEnsembleClassifier, InferTreeClassifier},
    {op::kMlLinearRegressor, InferLinearRegressor},
    {op::kMlSVMRegressor, InferSvmRegressor},
    {op::kMlTreeEnsemble, InferTreeEnsemble},
    {op::kMlTreeEnsembleRegressor, InferTreeRegressor},
    {op::kMlArrayFeatureExtractor, InferArrayFeatureExtractor},
    {op::kMlOneHotEncoder, InferOneHotEncoder},
    {op::kMlFeatureVectorizer, InferFeatureVectorizer},
    {op::kMlCategoryMapper, InferCategoryMapper},
    {op::kMlLabelEncoder, InferLabelEncoder},
    {op::kMlCastMap, InferCastMap},
    {op::kMlDictVectorizer, InferDictVectorizer},
    {op::kMlZipMap, InferZipMap},
};

}  // namespace

std::span<const OpRule> MlRules() { return kMlRules; }

}  // namespace anfer::analysis
