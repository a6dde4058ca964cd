// Operators that move or repeat all the elements of their operands.

#include <numeric>

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

constexpr Failure kNegativeCount = {"negative-size", "{} is no size"};
constexpr Failure kNothingToRepeat = {"pad-mode",
                                      "cannot pad an axis of size {} from its contents"};
constexpr Failure kReflectsTooFar = {"pad-mode",
                                     "cannot reflect {} elements of an axis of size {}"};

void InferConcat(OpContext& op) {
  absl::InlinedVector<const Tensor*, 8> parts;
  for (int input = 0; input < op.input_count(); ++input) parts.push_back(&op.In(input));
  ReturnConcatenated(op, parts, op.Int("axis", 1));
}

void InferTranspose(OpContext& op) {
  const std::span<const int64_t> given = op.Ints("perm");
  const Shape x = given.empty() ? op.ShapeOf(0) : op.ShapeOf(0, static_cast<int>(given.size()));
  AxisList order = op.Axes(given, static_cast<int>(x.size()));
  if (given.empty()) {
    order.resize(x.size());
    std::iota(order.rbegin(), order.rend(), 0);
  }
  Shape shape;
  for (const int axis : order) shape.push_back(x[axis]);
  Tensor& result = op.Return(std::move(shape));
  result.extent = op.In(0).extent;
  Rearrange(op.In(0), result, [&](Integers& position) {
    const Integers own = position;
    for (size_t axis = 0; axis < order.size(); ++axis) position[order[axis]] = own[axis];
  });
}

void InferExpand(OpContext& op) {
  op.Out().extent = op.In(0).FindExtent();
  const std::optional<Shape> target = op.Vector(1);
  if (!target) return;
  for (const Size size : *target) op.Require(size >= 0, kNegativeCount, {size});
  Rearrange(op.In(0), op.Return(op.Broadcast(op.ShapeOf(0), *target)), [](Integers&) {});
}

void InferTile(OpContext& op) {
  op.Out().extent = op.In(0).FindExtent();
  if (op.version() < 6) {
    op.Return(Unknowns(op.ShapeOf(0).size()));
    return;
  }
  const std::optional<Shape> given = op.Vector(1);
  const Shape x = op.In(0).has_rank || !given ? op.ShapeOf(0) : Unknowns(given->size());
  op.RequireEqual(std::ssize(x), op.In(1).count(), kOneEach);
  const Shape repeats = given.value_or(Unknowns(x.size()));
  Shape shape;
  for (size_t axis = 0; axis < x.size(); ++axis) shape.push_back(x[axis] * repeats[axis]);
  Rearrange(op.In(0), op.Return(std::move(shape)), [&](Integers& position) {
    for (size_t axis = 0; axis < x.size(); ++axis) position[axis] %= x[axis].number().value_or(1);
  });
}

void InferPad(OpContext& op) {
  const std::string_view mode = op.Choice("mode", "constant reflect edge wrap");
  Shape shape = op.ShapeOf(0);
  op.Return(Unknowns(shape.size()));
  const std::optional<Integers> given = op.Has(3) ? op.Numbers(3) : Integers();
  if (!given || (op.Has(3) && given->empty())) return;
  const AxisList axes = AxesOrAll(op, *given, op.In(0).rank());
  const std::span<const int64_t> listed = op.Ints(op.version() < 2 ? "paddings" : "pads");
  const Shape pads = op.Has(1) ? op.Vector(1).value_or(Unknowns(2 * axes.size()))
                               : Shape(listed.begin(), listed.end());
  op.RequireEqual(2 * std::ssize(axes), std::ssize(pads), kOneEach);
  std::vector<std::pair<Size, Size>> reflected;
  for (size_t at = 0; at < axes.size(); ++at) {
    Size& size = shape[axes[at]];
    const Size before = pads[at];
    const Size after = pads[at + axes.size()];
    if (mode != "constant" && SurelyAtMost(0, before) && SurelyAtMost(0, after)) {
      reflected.emplace_back(size, Max(before, after));
    }
    size = size + before + after;
  }
  for (const auto& [size, reach] : reflected) {
    const Condition is_idle = IsEmpty(shape) || reach == 0;
    op.Require(is_idle || size >= 1, kNothingToRepeat, {size});
    if (mode == "reflect") op.Require(is_idle || reach < size, kReflectsTooFar, {reach, size});
  }
  op.Return(std::move(shape));
}

void InferCenterCropPad(OpContext& op) {
  Shape shape = op.ShapeOf(0);
  const AxisList axes = AxesOrAll(op, op.Ints("axes"), op.In(0).rank());
  op.RequireEqual(std::ssize(axes), op.In(1).count(), kOneEach);
  for (size_t at = 0; at < axes.size(); ++at) {
    // ONNX Runtime lets a negative size through.
    const Size size = op.In(1).Element(static_cast<int64_t>(at));
    shape[axes[at]] = SurelyAtMost(0, size) ? size : Size();
  }
  op.Return(std::move(shape));
}

void InferDepthToSpace(OpContext& op) {
  op.Choice("mode", "DCR CRD");
  const Size block = op.Positive("blocksize");
  const Shape x = op.ShapeOf(0, 4);
  op.Return({x[0], op.RequireMultiple(x[1], block * block), x[2] * block, x[3] * block});
}

void InferSpaceToDepth(OpContext& op) {
  op.Choice("mode", "DCR CRD");
  const Size block = op.Positive("blocksize");
  const Shape x = op.ShapeOf(0, 4);
  op.Return({x[0], x[1] * block * block, op.RequireMultiple(x[2], block),
             op.RequireMultiple(x[3], block)});
}

void InferTrilu(OpContext& op) { op.Return(op.ShapeOfAtLeast(0, 2)); }

void InferReverseSequence(OpContext& op) {
  const Shape& x = op.ShapeOfAtLeast(0, 2);
  const AxisList axes = op.Axes({{op.Int("batch_axis", 1), op.Int("time_axis", 0)}}, 2);
  op.RequireShape(1, {x[axes[0]]});
  op.Return(x);
}

// The windows along one axis, each of which becomes a new last axis.
void InferUnfoldTensor(OpContext& op) {
  constexpr Failure kTooShort = {"window", "a window of {} does not fit in a size of {}"};
  Shape shape = op.ShapeOfAtLeast(0, 1);
  Size& size = shape[op.Axis(op.Int("dim", -1), op.In(0).rank())];
  const Size window = op.Int("size");
  op.Require(window <= size, kTooShort, {window, size});
  size = (size - window) / op.Positive("step", 1) + 1;
  op.Return(Joined(std::move(shape), {window}));
}

constexpr OpRule kLayoutRules[] = {
    {op::kConcat, InferConcat},
    {op::kTranspose, InferTranspose},
    {op::kExpand, InferExpand},
    {op::kTile, InferTile},
    {op::kPad, InferPad},
    {op::kCenterCropPad, InferCenterCropPad},
    {{op::kDepthToSpace, 1, 28}, InferDepthToSpace},
    {{op::kSpaceToDepth, 1, 28}, InferSpaceToDepth},
    {op::kTrilu, InferTrilu},
    {op::kMsTrilu, InferTrilu},
    {{op::kReverseSequence, 1, 28}, InferReverseSequence},
    {op::kMsPad, InferPad},
    {op::kMsUnfoldTensor, InferUnfoldTensor},
};

}  // namespace

std::span<const OpRule> LayoutRules() { return kLayoutRules; }

}  // namespace anfer::analysis
