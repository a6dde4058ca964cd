// Batches the operators that keep the elements in order. The batch keeps its place among them.

#include <algorithm>
#include <utility>

#include "batching/batching_rules.h"
#include "batching/nodes.h"

namespace anfer::batching {
namespace {

std::optional<Batched> StaticReshape(const RowCall& call, const Ints& from, const Ints& to) {
  Batched x = call.operands[0];
  if (std::count(from.begin(), from.end(), 0) > 0) return std::nullopt;
  std::optional<Position> position =
      PositionAfterReshape(from, {x.layout.axis, x.layout.outer}, 1, to);
  if (!position) {
    x = call.layouts.To(x, {});
    position.emplace();
  }
  const Layout layout =
      to.empty() ? Layout() : Layout::Merged(position->axis, *position->outer.number());
  const Node reshaped = call.layouts.Reshaped(x.node, to, layout);
  call.out().builder().NameLike(reshaped, call.node);
  return call.Result(reshaped, {layout});
}

// Squeeze and Unsqueeze. `axes` count in the longer of the two shapes.
std::optional<Batched> AddOrDropAxes(const RowCall& call) {
  const bool adds = call.op.name == "Unsqueeze";
  const Batched& x = call.operands[0];
  const Shape& longer = *(adds ? call.results[0] : x).shape;
  std::optional<Ints> axes = IntsOf(call.node, "axes", 1);
  if (!axes) return std::nullopt;
  std::vector<bool> is_changed(longer.size());
  for (const int64_t axis : *axes) is_changed[FromStart(axis, longer.size())] = true;
  for (size_t axis = 0; axes->empty() && !adds && axis < longer.size(); ++axis)
    is_changed[axis] = longer[axis] == 1;

  Layout layout = x.layout;
  if (!layout.is_merged)
    is_changed.insert(is_changed.begin() + static_cast<ptrdiff_t>(adds ? 0 : layout.axis), false);
  const Batched given = adds && !layout.is_merged ? call.layouts.To(x, layout = {}) : x;
  if (!adds && layout.is_merged && is_changed[layout.axis]) {
    is_changed[layout.axis] = layout.is_merged = false;
  }
  axes->clear();
  const size_t before = layout.axis;
  for (size_t axis = 0; axis < is_changed.size(); ++axis) {
    if (!is_changed[axis]) continue;
    axes->push_back(static_cast<int64_t>(axis));
    if (adds && axis <= layout.axis) ++layout.axis;
    if (!adds && axis < before) --layout.axis;
  }
  return call.Result(call.out().WithAxes(call.op.name, given.node, *axes), {layout});
}

Batched FlattenRows(const RowCall& call) {
  Batched x = call.operands[0];
  Operator flatten = call.op;
  const size_t axis = FromStart(IntAttribute(flatten, "axis", 1), x.rank());
  if (axis == 0 || x.layout != Layout::Merged(0)) {
    x = call.layouts.To(x, {});
    flatten.attributes["axis"] = static_cast<int64_t>(axis + 1);
  }
  return call.Result(call.Apply(flatten, {x.node}), {Layout::Merged(0)});
}

// The batch stays merged where the axes before it stay as they are.
std::optional<Batched> ReshapeInPlace(const RowCall& call) {
  const Batched& x = call.operands[0];
  const size_t axis = x.layout.axis;
  const Shape& to = *call.results[0].shape;
  const Shape target = call.views[1].elements();
  if (x.layout.outer != 1 || axis >= x.rank() || axis >= target.size()) return std::nullopt;
  for (size_t each = 0; each < axis; ++each) {
    if (!IsKnown(to[each]) || to[each] != (*x.shape)[each]) return std::nullopt;
  }
  const bool is_found =
      target[axis] == -1 || (target[axis] == 0 && IntAttribute(call.op, "allowzero") == 0);
  if (!is_found && target[axis].lowest().value_or(-1) < 0) return std::nullopt;
  Emitter& out = call.out();
  std::vector<Node> operands = {call.layouts.To(x, Layout::Merged(axis)).node,
                                call.operands[1].node};
  if (!is_found) {
    const Node own =
        out.Onnx("Gather", {operands[1], out.Vector(Ints{static_cast<int64_t>(axis)})});
    const Node scaled =
        target[axis] == 1 ? call.layouts.count() : out.Onnx("Mul", {own, call.layouts.count()});
    operands[1] = out.WithElement(call.views[1], operands[1], axis, {std::nullopt, scaled});
  }
  return call.Result(out.Reapply(call.node, operands), {Layout::Merged(axis)});
}

}  // namespace

std::optional<Batched> BatchReshape(const RowCall& call, bool keeps_ranks) {
  const std::optional<Ints> from = NumbersOf(*call.operands[0].shape);
  const std::optional<Ints> to = NumbersOf(*call.results[0].shape);
  const bool changes_ones = IsOneOf(call.op.name, {"Squeeze", "Unsqueeze"});
  if (from && to && !changes_ones) {
    if (std::optional<Batched> reshaped = StaticReshape(call, *from, *to)) return reshaped;
  }
  if (changes_ones) return AddOrDropAxes(call);
  if (call.op.name == "Flatten") return FlattenRows(call);
  if (call.operands.size() < 2) return std::nullopt;
  if (keeps_ranks) {
    if (std::optional<Batched> reshaped = ReshapeInPlace(call)) return reshaped;
  }
  const Node x = call.layouts.To(call.operands[0], {}).node;
  const Node target = call.out().Concat({call.layouts.count(), call.operands[1].node});
  return call.Result(call.out().Reapply(call.node, {x, target}), {Layout()});
}

}  // namespace anfer::batching
