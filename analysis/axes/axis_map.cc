// The axis maps of the common tensor operators.

#include "analysis/axes/axis_map.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>

#include "analysis/axes/axis_linker.h"
#include "analysis/axes/axis_rule.h"
#include "ir/registry.h"

namespace anfer::analysis {
namespace {

using enum AxisMap::Role;

// An axis list that old versions give as an attribute, and new ones as an operand.
Integers GivenAxes(OpContext& op, int input) {
  if (!op.Has(input)) return {op.Ints("axes").begin(), op.Ints("axes").end()};
  std::optional<Integers> axes = op.Numbers(input);
  if (!axes) OpContext::GiveUp();
  return *std::move(axes);
}

// Links an axis of the first `inputs` operands to the same axis of every result.
void Through(OpContext& op, AxisLinker& axes, int axis, AxisMap::Role role, int inputs = 1) {
  AxisLinker::Links links;
  for (int input = 0; input < inputs; ++input) links.push_back(axes.In(input, axis));
  for (int output = 0; output < op.output_count(); ++output)
    links.push_back(axes.Out(axis, output));
  axes.Link(role, links);
}

void AllBut(OpContext& op, AxisLinker& axes, const AxisList& changed, int inputs = 1) {
  for (const int axis : Below(op.In(0).rank())) {
    if (std::find(changed.begin(), changed.end(), axis) == changed.end())
      Through(op, axes, axis, kParallel, inputs);
  }
}

int AxisAttribute(OpContext& op, int otherwise) {
  return op.Axis(op.Int("axis", otherwise), op.In(0).rank());
}

void MapElementwise(OpContext& op, AxisLinker& axes) {
  // Before opset 7, this attribute aligns the operands otherwise.
  if (op.HasAttribute("axis")) OpContext::GiveUp();
  axes.Broadcast(Below(op.input_count()), axes.result_rank());
  axes.MarkElementwise();
}

// The second operand gives a shape or a type.
void MapFirstOperand(OpContext& /*op*/, AxisLinker& axes) {
  axes.Broadcast(Below(1), axes.result_rank());
  axes.OnlyShapes(1);
  axes.MarkElementwise();
}

// The other operands broadcast to the first, but never the first to them.
void MapOntoFirst(OpContext& op, AxisLinker& axes) {
  for (int axis = -axes.result_rank(); axis < 0; ++axis) {
    AxisLinker::Links links = {axes.Out(axis), axes.In(0, axis)};
    // ONNX Runtime stretches the first operand of PRelu too.
    if (!links[0]->rest.SameAs(links[1]->rest)) OpContext::GiveUp();
    if (op.In(1).rank() >= -axis) links.push_back(axes.In(1, axis));
    axes.Link(kParallel, links);
  }
}

// The other operands are single numbers.
void MapWithSettings(OpContext& op, AxisLinker& axes) {
  for (int input = 1; input < op.input_count(); ++input) RequireSingle(op, input);
  AllBut(op, axes, {});
}

void MapDropout(OpContext& op, AxisLinker& axes) {
  if (op.Has(2) && !op.Single(2).Is(0)) OpContext::GiveUp();
  MapWithSettings(op, axes);
}

void MapConstantOfShape(OpContext& /*op*/, AxisLinker& axes) {
  axes.Broadcast({}, axes.result_rank());
  axes.OnlyShapes(0);
}

// The scale and the zero point are single numbers, or lie along one axis, or come in blocks on it.
void MapQuantization(OpContext& op, AxisLinker& axes) {
  if (op.In(1).count().Is(1)) return MapWithSettings(op, axes);
  const int axis = AxisAttribute(op, 1);
  const int operands = op.Has(2) ? 3 : 2;
  if (op.Int("block_size") != 0) return AllBut(op, axes, {axis}, operands);
  AllBut(op, axes, {axis});
  if (op.In(1).rank() != 1 || !op.In(1).shape[0].SameAs(op.In(0).shape[axis])) return;
  AxisLinker::Links links = {axes.Out(axis), axes.In(0, axis), axes.In(1, 0)};
  if (op.Has(2)) links.push_back(axes.In(2, 0));
  axes.Link(kParallel, links);
}

void MapNothing(OpContext& /*op*/, AxisLinker& /*axes*/) { OpContext::GiveUp(); }

void MapReshape(OpContext& /*op*/, AxisLinker& axes) {
  axes.Regroup();
  axes.OnlyShapes(1);
}

// (a), (r) -> ((r a))
void MapTile(OpContext& op, AxisLinker& axes) {
  const std::optional<Shape> repeats = op.Vector(1);
  if (!repeats || std::ssize(*repeats) != op.In(0).rank()) OpContext::GiveUp();
  for (const int axis : Below(op.In(0).rank())) {
    axes.LinkMajor({axes.Out(axis)}, (*repeats)[axis], /*is_fixed=*/false);
    axes.Link(kParallel, {axes.In(0, axis), axes.Out(axis)}, op.In(0).shape[axis]);
  }
  axes.OnlyShapes(1);
}

void MapPad(OpContext& op, AxisLinker& axes) {
  const int rank = op.In(0).rank();
  const Integers given = GivenAxes(op, 3);
  const AxisList listed = op.Has(3) ? op.Axes(given, rank) : Below(rank);
  const std::span<const int64_t> numbers = op.Ints("pads");
  const std::optional<Shape> pads =
      op.Has(1) ? op.Vector(1) : Shape(numbers.begin(), numbers.end());
  if (!pads || pads->size() != 2 * listed.size()) OpContext::GiveUp();
  AxisList padded;
  for (size_t at = 0; at < listed.size(); ++at) {
    if (!(*pads)[at].Is(0) || !(*pads)[at + listed.size()].Is(0)) padded.push_back(listed[at]);
  }
  AllBut(op, axes, padded);
}

// Whether the scale of each of these axes is 1.
std::vector<bool> UnscaledAxes(OpContext& op, const AxisList& listed) {
  const bool is_old = op.version() < 11 || op.id() == op::kUpsample;
  const std::optional<Shape> sizes = op.Has(3) ? op.Vector(3) : Shape();
  if (!sizes) OpContext::GiveUp();
  const std::span<const float> given = op.Floats("scales");
  const std::span<const Real> scales = op.In(is_old ? 1 : 2).reals;
  std::vector<bool> is_unscaled;
  for (size_t at = 0; at < listed.size(); ++at) {
    is_unscaled.push_back(at < sizes->size()   ? (*sizes)[at].SameAs(op.In(0).shape[listed[at]])
                          : at < scales.size() ? scales[at] == Real::Of(1)
                                               : at < given.size() && given[at] == 1);
  }
  return is_unscaled;
}

void MapResize(OpContext& op, AxisLinker& axes) {
  if (op.String("coordinate_transformation_mode").starts_with("tf_") ||
      op.String("keep_aspect_ratio_policy", "stretch") != "stretch") {
    OpContext::GiveUp();
  }
  const int rank = op.In(0).rank();
  const AxisList listed = op.HasAttribute("axes") ? op.Axes(op.Ints("axes"), rank) : Below(rank);
  const std::vector<bool> is_unscaled = UnscaledAxes(op, listed);
  // On a spatial axis, interpolation reads the neighbours even where their weight is 0. Below rank
  // 4, ONNX Runtime takes every axis as spatial.
  const int first_spatial = rank < 4 ? 0 : 2;
  const bool interpolates = op.String("mode", "nearest") != "nearest";
  AxisList resized;
  for (size_t at = 0; at < listed.size(); ++at) {
    if (!is_unscaled[at] || (interpolates && listed[at] >= first_spatial))
      resized.push_back(listed[at]);
  }
  AllBut(op, axes, resized);
  axes.OnlyShapes(3);
}

// For operators on the last two axes.
void MapMatrices(OpContext& op, AxisLinker& axes) {
  for (int axis = 0; axis < op.In(0).rank() - 2; ++axis) Through(op, axes, axis, kParallel);
}

void MapOneHot(OpContext& op, AxisLinker& axes) {
  const int added = op.Axis(op.Int("axis", -1), axes.result_rank());
  for (const int axis : Below(op.In(0).rank()))
    axes.Link(kParallel, {axes.In(0, axis), axes.Out(axis < added ? axis : axis + 1)});
}

void MapTranspose(OpContext& op, AxisLinker& axes) {
  const int rank = op.In(0).rank();
  const std::span<const int64_t> order = op.Ints("perm");
  for (const int axis : Below(rank)) {
    const int from = std::ssize(order) == rank ? op.Axis(order[axis], rank) : rank - 1 - axis;
    axes.Link(kParallel, {axes.In(0, from), axes.Out(axis)});
  }
}

void MapConcat(OpContext& op, AxisLinker& axes) {
  AllBut(op, axes, {AxisAttribute(op, 1)}, op.input_count());
}

template <int kDefaultAxis>
void MapAllButAxis(OpContext& op, AxisLinker& axes) {
  AllBut(op, axes, {AxisAttribute(op, kDefaultAxis)});
}

void MapSlice(OpContext& op, AxisLinker& axes) {
  Integers sliced = GivenAxes(op, 3);
  if (sliced.empty()) {
    const std::optional<int64_t> count =
        op.Has(1) ? op.In(1).count().number() : op.Length("starts");
    if (!count || *count > op.In(0).rank()) OpContext::GiveUp();
    sliced.resize(*count);
    std::iota(sliced.begin(), sliced.end(), 0);
  }
  const AxisList listed = op.Axes(sliced, op.In(0).rank());
  const Shape none(listed.size());
  const Shape starts = op.Has(1) ? op.Vector(1).value_or(none) : none;
  const Shape ends = op.Has(2) ? op.Vector(2).value_or(none) : none;
  const Shape steps = op.Has(4) ? op.Vector(4).value_or(none) : Shape(listed.size(), 1);
  AxisList cut;
  for (size_t at = 0; at < listed.size(); ++at) {
    const bool is_whole =
        at < std::min({starts.size(), ends.size(), steps.size()}) && starts[at].Is(0) &&
        steps[at].Is(1) &&
        (ends[at].Is(INT64_MAX) || SurelyAtMost(op.In(0).shape[listed[at]], ends[at]));
    if (!is_whole) cut.push_back(listed[at]);
  }
  AllBut(op, axes, cut);
  // The starts and the steps say which elements are taken, and the ends only how many.
  axes.OnlyShapes(2);
}

// GatherElements and ScatterElements. The data may be larger than the indices on any axis.
void MapIndexedElements(OpContext& op, AxisLinker& axes) {
  AxisList changed = {AxisAttribute(op, 0)};
  if (op.In(1).rank() != op.In(0).rank()) OpContext::GiveUp();
  for (const int axis : Below(op.In(0).rank())) {
    if (!op.In(0).shape[axis].SameAs(op.In(1).shape[axis])) changed.push_back(axis);
  }
  AllBut(op, axes, changed, op.input_count());
}

// How many axes of the data one tuple of indices covers.
int IndexDepth(OpContext& op) {
  const std::optional<int64_t> depth = op.ShapeOfAtLeast(1, 1).back().number();
  if (!depth || *depth > op.In(0).rank()) OpContext::GiveUp();
  return static_cast<int>(*depth);
}

void MapGatherND(OpContext& op, AxisLinker& axes) {
  const int shared = static_cast<int>(std::clamp<int64_t>(op.Int("batch_dims"), 0, op.max_rank()));
  for (const int axis : Below(op.In(1).rank() - 1)) {
    AxisLinker::Links links = {axes.In(1, axis), axes.Out(axis)};
    if (axis < shared) links.push_back(axes.In(0, axis));
    // ONNX Runtime takes indices that have fewer batches than the data.
    if (links[0]->rest.number() && !links[0]->rest.SameAs(links.back()->rest)) OpContext::GiveUp();
    axes.Link(kParallel, links);
  }
  for (int axis = shared + IndexDepth(op) - op.In(0).rank(); axis < 0; ++axis)
    axes.Link(kParallel, {axes.In(0, axis), axes.Out(axis)});
}

void MapScatterND(OpContext& op, AxisLinker& axes) {
  const int depth = IndexDepth(op);
  for (const int axis : Below(depth)) Through(op, axes, axis, kMixed);
  for (const int axis : Below(op.In(1).rank() - 1))
    axes.Link(kMixed, {axes.In(1, axis), axes.In(2, axis)});
  for (int axis = depth - op.In(0).rank(); axis < 0; ++axis)
    axes.Link(kParallel, {axes.In(0, axis), axes.In(2, axis), axes.Out(axis)});
}

void MapGather(OpContext& op, AxisLinker& axes) {
  const int gathered = AxisAttribute(op, 0);
  const int added = op.In(1).rank();
  for (const int axis : Below(op.In(0).rank())) {
    if (axis == gathered) continue;
    axes.Link(kParallel, {axes.In(0, axis), axes.Out(axis < gathered ? axis : axis + added - 1)});
  }
  for (const int axis : Below(added))
    axes.Link(kParallel, {axes.In(1, axis), axes.Out(gathered + axis)});
}

void MixAlong(OpContext& op, AxisLinker& axes, int first, int end) {
  for (const int axis : Below(op.In(0).rank()))
    Through(op, axes, axis, axis >= first && axis < end ? kMixed : kParallel);
}

void MapAlongAxis(OpContext& op, AxisLinker& axes) {
  const int axis = AxisAttribute(op, -1);
  MixAlong(op, axes, axis, axis + 1);
}

void MapFlattenedFromAxis(OpContext& op, AxisLinker& axes) {
  MixAlong(op, axes, AxisAttribute(op, 1), op.In(0).rank());
}

void MapCumulative(OpContext& op, AxisLinker& axes) {
  const std::optional<int64_t> given = op.Single(1).number();
  if (!given) OpContext::GiveUp();
  const int axis = op.Axis(*given, op.In(0).rank());
  MixAlong(op, axes, axis, axis + 1);
}

void ReduceAlong(OpContext& op, AxisLinker& axes, const AxisList& reduced, AxisMap::Role role) {
  const bool keeps_axes = axes.result_rank() == op.In(0).rank();
  int next = 0;
  for (const int axis : Below(op.In(0).rank())) {
    if (std::find(reduced.begin(), reduced.end(), axis) != reduced.end()) {
      axes.Link(role, {axes.In(0, axis)});
    } else {
      axes.Link(kParallel, {axes.In(0, axis), axes.Out(keeps_axes ? axis : next++)});
    }
  }
}

void MapReduce(OpContext& op, AxisLinker& axes) {
  const int rank = op.In(0).rank();
  const Integers given = GivenAxes(op, 1);
  const bool reduces_all = given.empty() && !op.Flag("noop_with_empty_axes");
  ReduceAlong(op, axes, reduces_all ? Below(rank) : op.Axes(given, rank), kReduced);
}

// The result is a position, so the order along the axis matters.
void MapArgExtremum(OpContext& op, AxisLinker& axes) {
  ReduceAlong(op, axes, {AxisAttribute(op, 0)}, kMixed);
}

void MapGlobalPool(OpContext& op, AxisLinker& axes) {
  AxisList spatial = Below(op.In(0).rank());
  spatial.erase(spatial.begin(), spatial.begin() + std::min<size_t>(spatial.size(), 2));
  ReduceAlong(op, axes, spatial, kReduced);
}

void MapPool(OpContext& op, AxisLinker& axes) {
  // MaxPool's indices count through the batch and the channels.
  if (op.output_count() > 1) OpContext::GiveUp();
  for (const int axis : {0, 1}) Through(op, axes, axis, kParallel);
}

// (n, (g c), ...), ((g m), c, ...), ((g m)) -> (n, (g m), ...)
void MapConv(OpContext& op, AxisLinker& axes) {
  Through(op, axes, 0, kParallel);
  AxisLinker::Links maps = {axes.Out(1), axes.In(1, 0)};
  if (op.Has(2)) maps.push_back(axes.In(2, 0));
  AxisLinker::Links groups = maps;
  groups.push_back(axes.In(0, 1));
  axes.LinkMajor(groups, op.Positive("group", 1), /*is_fixed=*/true);
  axes.Link(kParallel, maps);
  axes.Link(kReduced, {axes.In(0, 1), axes.In(1, 1)});
}

// Every operand after the first has one number for each channel.
void PerChannel(OpContext& op, AxisLinker& axes, AxisMap::Role spatial) {
  Through(op, axes, 0, kParallel);
  AxisLinker::Links channels = {axes.Out(1), axes.In(0, 1)};
  for (int input = 1; input < op.input_count(); ++input) channels.push_back(axes.In(input, 0));
  axes.Link(kParallel, channels);
  for (int axis = 2; axis < op.In(0).rank(); ++axis) Through(op, axes, axis, spatial);
}

void MapBatchNormalization(OpContext& op, AxisLinker& axes) {
  if (op.output_count() > 1 || op.Flag("training_mode")) OpContext::GiveUp();
  PerChannel(op, axes, kParallel);
}

void MapMeanVarianceNormalization(OpContext& op, AxisLinker& axes) {
  constexpr int64_t kAllButChannels[] = {0, 2, 3};
  AllBut(op, axes,
         op.Axes(op.HasAttribute("axes") ? op.Ints("axes") : kAllButChannels, op.In(0).rank()));
}

void MapInstanceNormalization(OpContext& op, AxisLinker& axes) { PerChannel(op, axes, kMixed); }

void MapLayerNormalization(OpContext& op, AxisLinker& axes) {
  const int first = AxisAttribute(op, -1);
  const int rank = op.In(0).rank();
  // A scale or a bias of a higher rank may differ from row to row.
  if (std::max(op.In(1).rank(), op.In(2).rank()) > rank - first) OpContext::GiveUp();
  for (const int axis : Below(first)) Through(op, axes, axis, kParallel);
  for (int axis = first; axis < rank; ++axis) axes.Link(kMixed, {axes.In(0, axis), axes.Out(axis)});
}

// (..., m, k), (..., k, n) -> (..., m, n), after optional transposes. A vector has only k. A third
// operand broadcasts to the result.
void MapMatMul(OpContext& op, AxisLinker& axes) {
  if (op.Flag("transBatchA") || op.Flag("transBatchB")) OpContext::GiveUp();
  const bool has_rows = op.In(0).rank() > 1;
  const bool has_columns = op.In(1).rank() > 1;
  const bool swaps_a = has_rows && op.Flag("transA");
  const bool swaps_b = has_columns && op.Flag("transB");
  axes.Broadcast(Below(2), axes.result_rank() - int{has_rows} - int{has_columns}, 2);
  const auto keep = [&](AxisLinker::OpenAxis* from, int axis) {
    AxisLinker::Links links = {from, axes.Out(axis)};
    if (op.In(2).rank() >= -axis) links.push_back(axes.In(2, axis));
    axes.Link(kParallel, links);
  };
  if (has_rows) keep(axes.In(0, swaps_a ? -1 : -2), has_columns ? -2 : -1);
  if (has_columns) keep(axes.In(1, swaps_b ? -2 : -1), -1);
  axes.Link(kReduced,
            {axes.In(0, swaps_a ? -2 : -1), axes.In(1, swaps_b || !has_columns ? -1 : -2)});
}

void MapGemm(OpContext& op, AxisLinker& axes) {
  if (op.In(0).rank() != 2) OpContext::GiveUp();
  MapMatMul(op, axes);
}

// One label for each axis: its letter, or for an axis in the ellipsis -1, -2, ... from the last.
AxisList EinsumLabels(std::string_view term, int rank) {
  AxisList labels;
  for (size_t at = 0; at < term.size(); ++at) {
    if (term[at] != '.') {
      labels.push_back(static_cast<unsigned char>(term[at]));
      continue;
    }
    for (int hidden = rank - (static_cast<int>(term.size()) - 3); hidden > 0; --hidden)
      labels.push_back(-hidden);
    at += 2;
  }
  return labels;
}

void MapEinsum(OpContext& op, AxisLinker& axes) {
  std::string equation(op.String("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string_view terms = std::string_view(equation).substr(0, arrow);
  std::map<int, AxisLinker::Links> links;
  for (const int input : Below(op.input_count())) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    int axis = 0;
    for (const int label : EinsumLabels(term, op.In(input).rank()))
      links[label].push_back(axes.In(input, axis++));
  }
  std::string output = arrow != std::string::npos ? equation.substr(arrow + 2) : "...";
  for (const auto& [label, uses] : links) {
    if (arrow == std::string::npos && label >= 0 && uses.size() == 1)
      output += static_cast<char>(label);
  }
  int axis = 0;
  for (const int label : EinsumLabels(output, axes.result_rank()))
    links[label].push_back(axes.Out(axis++));
  for (const auto& [label, uses] : links) {
    Size size = 1;
    for (const AxisLinker::OpenAxis* use : uses) size = op.Broadcast(size, use->rest);
    uses.back()->is_result ? axes.Link(kParallel, uses) : axes.Link(kReduced, uses, size);
  }
}

// An operator with weak scalars is elementwise, unless it has an entry here.
constexpr AxisRule kAxisRules[] = {
    {op::kArgMax, MapArgExtremum},
    {op::kArgMin, MapArgExtremum},
    {op::kAveragePool, MapPool},
    {{op::kBatchNormalization, 9, 15}, MapBatchNormalization},
    {op::kCastLike, MapFirstOperand},
    {op::kClip, MapWithSettings},
    {op::kConcat, MapConcat},
    {op::kConstantOfShape, MapConstantOfShape},
    {op::kConv, MapConv},
    {op::kCumProd, MapCumulative},
    {op::kCumSum, MapCumulative},
    {{op::kDequantizeLinear, 1, 28}, MapQuantization},
    {op::kDet, MapMatrices},
    {{op::kDropout, 7, 22}, MapDropout},
    {{op::kEinsum, 1, 28}, MapEinsum},
    {op::kExpand, MapFirstOperand},
    {op::kFlatten, MapReshape},
    {op::kGather, MapGather},
    {op::kGatherElements, MapIndexedElements},
    {op::kGatherND, MapGatherND},
    {op::kGemm, MapGemm},
    {op::kGlobalAveragePool, MapGlobalPool},
    {op::kGlobalLpPool, MapGlobalPool},
    {op::kGlobalMaxPool, MapGlobalPool},
    {{op::kHardmax, 1, 11}, MapFlattenedFromAxis},
    {{op::kHardmax, 13, 13}, MapAlongAxis},
    {op::kIdentity, MapFirstOperand},
    {op::kInstanceNormalization, MapInstanceNormalization},
    {op::kLayerNormalization, MapLayerNormalization},
    {{op::kLogSoftmax, 1, 11}, MapFlattenedFromAxis},
    {{op::kLogSoftmax, 13, 13}, MapAlongAxis},
    {op::kLpNormalization, MapAlongAxis},
    {op::kLpPool, MapPool},
    {op::kMatMul, MapMatMul},
    {op::kMaxPool, MapPool},
    {{op::kMeanVarianceNormalization, 9, 13}, MapMeanVarianceNormalization},
    {{op::kOneHot, 1, 28}, MapOneHot},
    {{op::kPRelu, 1, 6}, MapNothing},
    {{op::kPRelu, 7, 16}, MapOntoFirst},
    {op::kPad, MapPad},
    {{op::kQuantizeLinear, 1, 28}, MapQuantization},
    {op::kRMSNormalization, MapLayerNormalization},
    {op::kReduceL1, MapReduce},
    {op::kReduceL2, MapReduce},
    {{op::kReduceLogSum, 1, 28}, MapReduce},
    {{op::kReduceLogSumExp, 1, 28}, MapReduce},
    {op::kReduceMax, MapReduce},
    {op::kReduceMean, MapReduce},
    {op::kReduceMin, MapReduce},
    {op::kReduceProd, MapReduce},
    {op::kReduceSum, MapReduce},
    {op::kReduceSumSquare, MapReduce},
    {op::kReshape, MapReshape},
    {op::kResize, MapResize},
    {op::kScatter, MapIndexedElements},
    {op::kScatterElements, MapIndexedElements},
    {op::kScatterND, MapScatterND},
    {op::kSimplifiedLayerNormalization, MapLayerNormalization},
    {op::kSlice, MapSlice},
    {{op::kSoftmax, 1, 11}, MapFlattenedFromAxis},
    {{op::kSoftmax, 13, 13}, MapAlongAxis},
    {op::kSplit, MapAllButAxis<0>},
    {op::kSqueeze, MapReshape},
    {{op::kTile, 6, 13}, MapTile},
    {op::kTopK, MapAllButAxis<-1>},
    {op::kTranspose, MapTranspose},
    {op::kTrilu, MapMatrices},
    {op::kUnsqueeze, MapReshape},
    {op::kUpsample, MapResize},
    {op::kMlBinarizer, MapWithSettings},
    {op::kMlCategoryMapper, MapWithSettings},
    {op::kMlLabelEncoder, MapWithSettings},
    {op::kMlOneHotEncoder, MapOneHot},
    {op::kMsBiasGelu, MapOntoFirst},
    {op::kMsDequantizeLinear, MapQuantization},
    {op::kMsFastGelu, MapOntoFirst},
    {op::kMsFusedGemm, MapGemm},
    {op::kMsFusedMatMul, MapMatMul},
    {op::kMsGelu, MapElementwise},
    {op::kMsQLinearLeakyRelu, MapWithSettings},
    {op::kMsQLinearSigmoid, MapWithSettings},
    {op::kMsQuantizeLinear, MapQuantization},
    {op::kMsQuickGelu, MapElementwise},
};

}  // namespace

std::optional<AxisMap> AxisMapOf(const ir::Primitive& primitive, std::span<const ValueId> operands,
                                 ValueId result, const RuleEnvironment& environment) {
  static const ir::OpTable<AxisRule> rules = {kAxisRules, SampleAxisRules()};
  const AxisRule* rule = rules.Find(primitive);
  const bool is_elementwise = primitive.is_listed &&
                              ir::OpVersions(primitive.id).Contains(primitive) &&
                              ir::RowOf(primitive.id).scalars == ir::Scalars::kWeak;
  if (rule == nullptr && !is_elementwise) return std::nullopt;
  std::optional<AxisMap> map;
  OpContext(primitive, operands, environment).Run([&](OpContext& op) {
    AxisLinker axes(op, result);
    (rule != nullptr ? rule->map : MapElementwise)(op, axes);
    map = std::move(axes).Finish();
  });
  return map;
}

}  // namespace anfer::analysis
