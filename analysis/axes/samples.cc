// The axis maps of operators that take a batch of samples, and treat each by itself.

#include <initializer_list>
#include <utility>

#include "analysis/axes/axis_rule.h"

namespace anfer::analysis {
namespace {

// An operand or a result, and its axis of samples.
using SampleAxes = std::vector<std::pair<int, int>>;

// Operands that are left out are skipped. A result that is not listed has its samples on axis 0.
void LinkSamples(OpContext& op, AxisLinker& axes, const SampleAxes& inputs,
                 const SampleAxes& outputs = {}) {
  AxisLinker::Links links;
  for (const auto& [input, axis] : inputs) {
    if (op.Has(input)) links.push_back(axes.In(input, axis));
  }
  for (const int output : Below(op.output_count())) {
    int axis = 0;
    for (const auto& [listed, own] : outputs) axis = listed == output ? own : axis;
    links.push_back(axes.Out(axis, output));
  }
  axes.Link(AxisMap::Role::kParallel, links);
}

// These operands have the samples on axis 0. A vector would be a single sample.
template <int... kInputs>
void MapSamples(OpContext& op, AxisLinker& axes) {
  if (op.In(0).rank() < 2) OpContext::GiveUp();
  LinkSamples(op, axes, {{kInputs, 0}...});
}

void MapRecurrent(OpContext& op, AxisLinker& axes) {
  const int axis = op.Flag("layout") ? 0 : 1;
  LinkSamples(op, axes, {{0, axis}, {4, 0}, {5, axis}, {6, axis}},
              {{0, 2 * axis}, {1, axis}, {2, axis}});
}

void MapReverseSequence(OpContext& op, AxisLinker& axes) {
  const int axis = op.Axis(op.Int("batch_axis", 1), op.In(0).rank());
  LinkSamples(op, axes, {{0, axis}, {1, 0}}, {{0, axis}});
}

void MapFourierTransform(OpContext& op, AxisLinker& axes) {
  const std::optional<int64_t> axis =
      op.Has(2) ? op.Single(2).number() : op.Int("axis", op.version() < 20 ? 1 : -2);
  if (!axis || op.Axis(*axis, op.In(0).rank()) == 0) OpContext::GiveUp();
  MapSamples<0>(op, axes);
}

// A mask of a lower rank serves all samples.
void MapAttention(OpContext& op, AxisLinker& axes) {
  SampleAxes inputs = {{0, 0}, {1, 0}, {2, 0}, {4, 0}, {5, 0}, {6, 0}};
  if (op.In(3).rank() == 4) inputs.emplace_back(3, 0);
  LinkSamples(op, axes, inputs);
}

// Without positions, the tables have a row for each token.
void MapRotaryEmbedding(OpContext& op, AxisLinker& axes) {
  op.Has(3) ? MapSamples<0, 3>(op, axes) : MapSamples<0, 1, 2>(op, axes);
}

// A vector is the offset of all samples.
void MapFusedRotaryEmbedding(OpContext& op, AxisLinker& axes) {
  if (op.Flag("is_packed_batching")) OpContext::GiveUp();
  op.In(1).rank() == 2 ? MapSamples<0, 1>(op, axes) : MapSamples<0>(op, axes);
}

// A mask that is a vector may also pack several numbers for each sample.
void RequireMaskBySample(OpContext& op, int input) {
  if (op.In(input).rank() == 1 && !op.In(input).shape[0].SameAs(op.ShapeOfAtLeast(0, 1)[0]))
    OpContext::GiveUp();
}

void MapFusedAttention(OpContext& op, AxisLinker& axes) {
  if (op.Flag("past_present_share_buffer")) OpContext::GiveUp();
  RequireMaskBySample(op, 3);
  LinkSamples(op, axes, {{0, 0}, {3, 0}, {4, 1}, {5, 0}}, {{1, 1}});
}

void MapMultiHeadAttention(OpContext& op, AxisLinker& axes) {
  if (op.Has(8) || op.Has(9)) OpContext::GiveUp();
  RequireMaskBySample(op, 4);
  MapSamples<0, 1, 2, 4, 5, 6, 7>(op, axes);
}

// A smaller skip is repeated.
void MapSkipLayerNormalization(OpContext& op, AxisLinker& axes) {
  const Shape& x = op.ShapeOfAtLeast(0, 2);
  const Shape& skip = op.ShapeOfAtLeast(1, 2);
  if (x.size() == 3 && skip.size() == 2) return MapSamples<0>(op, axes);
  if (x.size() != skip.size() || !(skip[0].SameAs(x[0]) || (x.size() == 3 && skip[0].Is(1))))
    OpContext::GiveUp();
  MapSamples<0, 1>(op, axes);
}

// The last axis of the first operand meets weights that are packed.
void MapPackedProduct(OpContext& op, AxisLinker& axes) {
  for (const int axis : Below(op.In(0).rank() - 1))
    axes.Link(AxisMap::Role::kParallel, {axes.In(0, axis), axes.Out(axis)});
}

// The matrices are the operands 0 and `kRight`. Each of `kOfRows` could have a number for each row.
template <int kRight, int... kOfRows>
void MapQuantizedProduct(OpContext& op, AxisLinker& axes) {
  (RequireSingle(op, kOfRows), ...);
  for (const int input : Below(op.input_count())) {
    if ((input == 0 || input == kRight) != (op.In(input).rank() > 1)) OpContext::GiveUp();
  }
  const int matrices[] = {0, kRight};
  axes.Broadcast(matrices, axes.result_rank() - 2, 2);
  axes.Link(AxisMap::Role::kParallel, {axes.In(0, -2), axes.Out(-2)});
}

void MapQuantizedArithmetic(OpContext& op, AxisLinker& axes) {
  for (const int input : {1, 2, 4, 5, 6, 7}) RequireSingle(op, input);
  const int terms[] = {0, 3};
  axes.Broadcast(terms, axes.result_rank());
}

// The result's scale and zero point come first, and then each part with its own.
void MapQuantizedConcat(OpContext& op, AxisLinker& axes) {
  if (op.Axis(op.Int("axis"), axes.result_rank()) == 0) OpContext::GiveUp();
  SampleAxes parts;
  for (int input = 2; input < op.input_count(); input += 3) parts.emplace_back(input, 0);
  LinkSamples(op, axes, parts);
}

// A vector is a table, in which the indices are looked up in their order.
void MapFeatureExtractor(OpContext& op, AxisLinker& axes) {
  op.In(0).rank() == 1 ? axes.Regroup(1) : MapPackedProduct(op, axes);
}

void MapFeatureVectorizer(OpContext& op, AxisLinker& axes) {
  SampleAxes parts;
  for (const int input : Below(op.input_count())) {
    if (op.In(input).rank() != 2) OpContext::GiveUp();
    parts.emplace_back(input, 0);
  }
  LinkSamples(op, axes, parts);
}

constexpr AxisRule kSampleAxisRules[] = {
    {op::kAttention, MapAttention},
    {op::kCol2Im, MapSamples<0>},
    {op::kConvInteger, MapSamples<0>},
    {op::kConvTranspose, MapSamples<0>},
    {op::kDFT, MapFourierTransform},
    {op::kDeformConv, MapSamples<0, 2, 4>},
    {{op::kDepthToSpace, 1, 28}, MapSamples<0>},
    {op::kGRU, MapRecurrent},
    {op::kGridSample, MapSamples<0, 1>},
    {op::kGroupNormalization, MapSamples<0>},
    {op::kLRN, MapSamples<0>},
    {op::kLSTM, MapRecurrent},
    {op::kMatMulInteger, MapQuantizedProduct<1, 2>},
    {op::kQLinearConv, MapSamples<0>},
    {op::kQLinearMatMul, MapQuantizedProduct<3, 1, 2, 6, 7>},
    {op::kRNN, MapRecurrent},
    {{op::kReverseSequence, 1, 28}, MapReverseSequence},
    {op::kRotaryEmbedding, MapRotaryEmbedding},
    {op::kSTFT, MapSamples<0>},
    {{op::kSpaceToDepth, 1, 28}, MapSamples<0>},
    {op::kMlArrayFeatureExtractor, MapFeatureExtractor},
    {op::kMlFeatureVectorizer, MapFeatureVectorizer},
    {op::kMlImputer, MapSamples<0>},
    {op::kMlLinearClassifier, MapSamples<0>},
    {op::kMlLinearRegressor, MapSamples<0>},
    {op::kMlNormalizer, MapSamples<0>},
    {op::kMlSVMClassifier, MapSamples<0>},
    {op::kMlSVMRegressor, MapSamples<0>},
    {op::kMlScaler, MapSamples<0>},
    {op::kMlTreeEnsemble, MapSamples<0>},
    {op::kMlTreeEnsembleClassifier, MapSamples<0>},
    {op::kMlTreeEnsembleRegressor, MapSamples<0>},
    {op::kMsAttention, MapFusedAttention},
    {op::kMsEmbedLayerNormalization, MapSamples<0, 1, 7, 8>},
    {op::kMsFusedConv, MapSamples<0, 3>},
    {op::kMsMatMulIntegerToFloat, MapQuantizedProduct<1, 2, 4>},
    {op::kMsMatMulNBits, MapPackedProduct},
    {op::kMsMultiHeadAttention, MapMultiHeadAttention},
    {op::kMsQLinearAdd, MapQuantizedArithmetic},
    {op::kMsQLinearAveragePool, MapSamples<0>},
    {op::kMsQLinearConcat, MapQuantizedConcat},
    {op::kMsQLinearGlobalAveragePool, MapSamples<0>},
    {op::kMsQLinearMul, MapQuantizedArithmetic},
    {op::kMsRotaryEmbedding, MapFusedRotaryEmbedding},
    {op::kMsSkipLayerNormalization, MapSkipLayerNormalization},
    {op::kMsSkipSimplifiedLayerNormalization, MapSkipLayerNormalization},
};

}  // namespace

std::span<const AxisRule> SampleAxisRules() { return kSampleAxisRules; }

}  // namespace anfer::analysis
