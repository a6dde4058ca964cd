// Operators that rescale a tensor by statistics along some axes.

#include <algorithm>

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

using ir::DType;

void InferAlongAxis(OpContext& op) {
  op.ReturnLike(0);
  const bool flattens = op.id() != op::kLpNormalization && op.version() < 13;
  const int rank = static_cast<int>(op.ShapeOf(0).size());
  const int64_t axis = op.Int("axis", flattens ? 1 : -1);
  if (!flattens || axis != rank) op.Axis(axis, rank);
}

void InferBatchNormalization(OpContext& op) {
  op.ReturnLike(0);
  for (int output = 1; output < op.output_count(); ++output) op.ReturnLike(3, output);
  if (!op.Flag("spatial", true)) return;
  const Shape& x = op.ShapeOfAtLeast(0, 1);
  for (const int input : {1, 2, 3, 4}) op.RequireShape(input, {x.size() > 1 ? x[1] : 1});
}

void InferInstanceNormalization(OpContext& op) {
  op.ReturnLike(0);
  for (const int input : {1, 2}) op.RequireShape(input, {op.ShapeOfAtLeast(0, 2)[1]});
}

void InferGroupNormalization(OpContext& op) {
  op.ReturnLike(0);
  op.RequireMultiple(op.ShapeOfAtLeast(0, 2)[1], op.Positive("num_groups"));
}

void InferLayerNormalization(OpContext& op) {
  const bool has_own_type =
      op.id() == op::kRMSNormalization || op.id() == op::kSimplifiedLayerNormalization;
  // Before opset 17 the result has the scale's type, and the statistics of a double are doubles.
  const bool is_standard = op.version() >= 17 && !has_own_type;
  op.ReturnLike(0).dtype = op.In(is_standard ? 0 : 1).dtype;
  const DType stash = is_standard || op.In(0).dtype == DType::kFloat32
                          ? op.DTypeAttribute("stash_type", DType::kFloat32)
                          : DType::kUnknown;
  op.Out(1).dtype = op.Out(2).dtype = stash;
  Shape shape = op.ShapeOf(0);
  const int axis = op.Axis(op.Int("axis", -1), op.In(0).rank());
  for (const int input : {1, 2}) {
    // ONNX Runtime also takes weights of any shape that have the right number of elements.
    if (op.In(input).rank() == 1 && axis == op.In(0).rank() - 1)
      op.RequireBroadcastsTo(input, shape);
  }
  std::fill(shape.begin() + axis, shape.end(), 1);
  op.Return(1, shape);
  op.Return(2, shape);
}

void InferSkipLayerNormalization(OpContext& op) {
  op.ReturnLike(0);
  op.ReturnLike(0, 3);
  Shape shape = op.ShapeOfAtLeast(0, 2);
  op.RequireShape(2, {shape.back()});
  // The skip repeats over the batch, whatever its own is.
  if (op.In(1).rank() > 0) op.RequireEqual(op.ShapeOf(1).back(), shape.back());
  shape.back() = 1;
  op.Return(1, shape);
  op.Return(2, shape);
}

void InferGroupNorm(OpContext& op) {
  op.ReturnLike(0);
  op.ReturnLike(0, 1);
}

void InferEmbedLayerNormalization(OpContext& op) {
  constexpr Failure kTooLong = {"index-range", "a sequence of {} is longer than the {} positions"};
  const Shape ids = op.ShapeOf(0, 2);
  const Shape positions = op.ShapeOf(3, 2);
  op.RequireShape(1, ids);
  op.RequireShape(7, ids);
  if (!op.Has(8) || op.id() == op::kMsQEmbedLayerNormalization) {
    op.Require(ids[0] == 0 || ids[1] <= positions[0], kTooLong, {ids[1], positions[0]});
  }
  const Shape shape = {ids[0], ids[1], op.RequireEqual(op.ShapeOf(2, 2)[1], positions[1])};
  op.Return(shape);
  op.Return(1, {ids[0]});
  op.Return(2, shape);
}

constexpr OpRule kNormalizationRules[] = {
    {op::kHardmax, InferAlongAxis},
    {op::kLogSoftmax, InferAlongAxis},
    {op::kLpNormalization, InferAlongAxis},
    {op::kSoftmax, InferAlongAxis},
    {op::kLRN, InferSameShape},
    {op::kMeanVarianceNormalization, InferSameShape},
    {op::kBatchNormalization, InferBatchNormalization},
    {op::kInstanceNormalization, InferInstanceNormalization},
    {op::kGroupNormalization, InferGroupNormalization},
    {op::kLayerNormalization, InferLayerNormalization},
    {op::kRMSNormalization, InferLayerNormalization},
    {op::kSimplifiedLayerNormalization, InferLayerNormalization},
    {op::kMsSkipLayerNormalization, InferSkipLayerNormalization},
    {op::kMsSkipSimplifiedLayerNormalization, InferSkipLayerNormalization},
    {op::kMsGroupNorm, InferGroupNorm},
    {op::kMsSkipGroupNorm, InferGroupNorm},
    {op::kMsEmbedLayerNormalization, InferEmbedLayerNormalization},
    {op::kMsQEmbedLayerNormalization, InferEmbedLayerNormalization},
};

}  // namespace

std::span<const OpRule> NormalizationRules() { return kNormalizationRules; }

}  // namespace anfer::analysis
