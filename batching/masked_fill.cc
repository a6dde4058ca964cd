// x[mask] = number is exported through a list of the mask's entries, whose length differs from row
// to row. Where says the same with an axis map.

#include <algorithm>

#include "anfer/extend.h"
#include "batching/model.h"

namespace anfer::batching {
namespace {

// The single number that a value repeats.
std::optional<NodeView> RepeatedBy(NodeView value) {
  while (IsReshape(OperatorNameOf(value)) || OperatorNameOf(value) == "Expand")
    value = value.operands()[0];
  return value.shape() == Shape() || value.shape() == Shape{1} ? std::optional(value)
                                                               : std::nullopt;
}

// Of indices that are Transpose(NonZero(mask)).
std::optional<NodeView> MaskOf(const NodeView& indices) {
  if (OperatorNameOf(indices) != "Transpose" || IntsOf(indices, "perm", SIZE_MAX) == Ints{0, 1})
    return std::nullopt;
  const NodeView entries = indices.operands()[0];
  return OperatorNameOf(entries) == "NonZero" ? std::optional(entries.operands()[0]) : std::nullopt;
}

DType DTypeOf(const NodeView& value) { return value.value().type.value_or(Type()).dtype; }

}  // namespace

std::optional<NodeView> MaskedFillAsWhere(RewriteSite& site) {
  const NodeView node = site.node();
  if (OperatorNameOf(node) != "ScatterND" || !node.is_pure()) return std::nullopt;
  const Operator op = *node.op();
  const auto* reduction = op.Find<std::string>("reduction");
  const std::vector<NodeView> operands = node.operands();
  const std::optional<NodeView> mask = MaskOf(operands[1]);
  const std::optional<NodeView> number = RepeatedBy(operands[2]);
  // ONNX Runtime has Where for few types.
  if (!mask || !number || (reduction != nullptr && *reduction != "none") ||
      DTypeOf(*mask) != DType::kBool ||
      !IsOneOf(NameOf(DTypeOf(node)), {"float16", "float32", "float64", "int32", "int64"}))
    return std::nullopt;
  const Shape whole = operands[0].shape().value_or(Shape());
  const Shape masked = mask->shape().value_or(Shape());
  if (masked.empty() || masked.size() > whole.size() || !AreKnown(masked) ||
      !std::equal(masked.begin(), masked.end(), whole.begin()))
    return std::nullopt;
  Ints target(masked.size(), 0);
  target.resize(whole.size(), 1);
  const NodeView aligned =
      site.Apply({"Reshape"}, {*mask, site.Constant(Datum::Of(Tensor::Ints(target)))});
  return site.Apply({"Where"}, {aligned, *number, operands[0]});
}

}  // namespace anfer::batching
