// Batches an operator by its axis map: the batch is merged into a parallel factor, and the operator
// stays as it is.

#include "batching/batching_rules.h"

#include <algorithm>
#include <utility>

#include "batching/nodes.h"

namespace anfer::batching {
namespace {

// The layouts that go with merging the batch into one factor. An operand without one stays as it
// is.
struct Merge {
  std::vector<std::optional<Layout>> operands;
  std::vector<Layout> results;
  int cost = 0;
};

std::optional<Layout> MergedLayout(const AxisMap& map, const AxisMap::Axes& axes,
                                   const FactorPosition& rows) {
  const std::optional<Position> position = PositionOf(map, axes, rows);
  if (!position || position->outer.number().value_or(0) < 1) return std::nullopt;
  return Layout::Merged(position->axis, *position->outer.number());
}

int64_t OperandsWith(const AxisMap& map, uint32_t factor) {
  return std::count_if(map.operands.begin(), map.operands.end(),
                       [&](const AxisMap::Axes& axes) { return HasFactor(axes, factor); });
}

std::optional<Merge> MergeInto(const RowCall& call, const FactorPosition& rows) {
  const AxisMap& map = *call.map;
  const AxisMap::Factor& factor = map.factors[rows.factor];
  if (!CanHoldRows(factor) || factor.size == 0) return std::nullopt;
  Merge merge;
  for (size_t at = 0; at < call.operands.size(); ++at) {
    const Batched& operand = call.operands[at];
    std::optional<Layout>& layout = merge.operands.emplace_back();
    if (map.IsShapeOperand(at)) continue;
    if (operand.is_shared() &&
        (!HasFactor(map.operands[at], rows.factor) || (factor.broadcasts && factor.size == 1)))
      continue;
    layout = MergedLayout(map, map.operands[at], rows);
    if (!layout) return std::nullopt;
    // A size that is 1 in some run would be broadcast no more, once the batch is in it.
    const bool is_whole = map.operands[at][layout->axis].size() == 1;
    const bool may_differ = !IsKnown(factor.size) || (*operand.shape)[layout->axis] != factor.size;
    if (is_whole && may_differ && (factor.broadcasts || OperandsWith(map, rows.factor) > 1))
      return std::nullopt;
    merge.cost += Layouts::Cost(operand, *layout);
  }
  for (const AxisMap::Axes& axes : map.results) {
    const std::optional<Layout> layout = MergedLayout(map, axes, rows);
    if (!layout) return std::nullopt;
    merge.results.push_back(*layout);
  }
  return merge;
}

std::optional<Merge> CheapestMerge(const RowCall& call) {
  std::vector<FactorPosition> choices;
  for (size_t at = 0; at < call.operands.size(); ++at) {
    const Layout& layout = call.operands[at].layout;
    if (!call.operands[at].has_rows() || !layout.is_merged) continue;
    if (const auto rows =
            FactorAt(*call.map, call.map->operands[at], {layout.axis, layout.outer}, 1))
      choices.push_back(*rows);
  }
  for (uint32_t factor = 0; factor < call.map->factors.size(); ++factor)
    choices.push_back({factor});
  std::optional<Merge> best;
  for (const FactorPosition& rows : choices) {
    std::optional<Merge> merge = MergeInto(call, rows);
    if (merge && (!best || merge->cost < best->cost)) best = std::move(merge);
    if (best && best->cost == 0) break;
  }
  return best;
}

std::optional<Batched> ApplyMerged(const RowCall& call, const Merge& merge) {
  std::vector<Node> operands = call.Nodes();
  for (size_t at = 0; at < operands.size(); ++at) {
    if (merge.operands[at])
      operands[at] = call.layouts.To(call.operands[at], *merge.operands[at]).node;
  }
  if (!call.map->shape_operands.empty()) {
    const size_t axis = merge.results[0].axis;
    // Expand leaves an axis alone where it is asked for 1.
    const EmittedSize size = call.op.name == "Resize"
                                 ? EmittedSize{std::nullopt, call.out().Dim(operands[0], axis)}
                                 : EmittedSize{1};
    if (!call.out().Restate(call.node, axis, size, operands)) return std::nullopt;
  }
  return call.Result(call.out().Reapply(call.node, operands), merge.results);
}

// Shape, Size and anfer::Dim give the same for all rows.
Batched SizesOfRow(const RowCall& call) {
  const Batched& x = call.operands[0];
  Emitter& out = call.out();
  const bool is_single = call.op.name == "anfer::Dim";
  auto [start, end] = AxesOfShape(call.op, static_cast<int64_t>(x.rank()));
  if (is_single)
    end = 1 + (start = static_cast<int64_t>(FromStart(IntAttribute(call.op, "axis"), x.rank())));
  std::vector<EmittedSize> sizes;
  for (int64_t axis = start; axis < end; ++axis) sizes.push_back(call.layouts.RowSize(x, axis));
  Batched result = Batched::Of(Batched::Kind::kShared, call.node);
  result.node = out.Vector(sizes);
  if (is_single) result.node = out.Apply({"anfer::Item"}, {result.node, out.builder().Int(0)});
  if (call.op.name == "Size")
    result.node = out.Onnx("ReduceProd", {result.node}, {{"keepdims", int64_t{0}}});
  return result;
}

Batched ItemOfRows(const RowCall& call) {
  Batched item = call.operands[0];
  for (size_t at = 1; at < call.operands.size(); ++at)
    item = GatherRows(call.layouts, item, call.operands[at], 0);
  return call.Result(item.node, {item.layout});
}

// anfer::Put(x, value, indices...) indexes the first axes, so the rows go behind those.
std::optional<Batched> PutIntoRows(const RowCall& call) {
  const Batched& x = call.operands[0];
  const Batched& value = call.operands[1];
  const size_t depth = call.operands.size() - 2;
  if (std::any_of(call.operands.begin() + 2, call.operands.end(),
                  [](const Batched& index) { return index.has_rows(); }) ||
      (value.has_rows() && (value.dtype != x.dtype || depth + value.rank() > x.rank())))
    return std::nullopt;
  std::vector<Node> operands = call.Nodes();
  operands[0] = call.layouts.To(x, {depth}).node;
  operands[1] = Aligned(call, value, x.rank() - depth);
  return call.Result(call.out().Reapply(call.node, operands), {{depth}});
}

// The run fails if the check fails for any row.
Batched CheckOfRows(const RowCall& call) {
  Emitter& out = call.out();
  const Node least = out.Onnx("ReduceMin", {out.Cast(call.operands[0].node, DType::kInt64)},
                              {{"keepdims", int64_t{0}}});
  return {.node = out.Reapply(call.node,
                              {out.Apply({"anfer::Item"}, {out.Cast(least, DType::kBool)})})};
}

bool IsFloat(DType dtype) {
  return dtype == DType::kFloat64 || dtype == DType::kFloat32 || dtype == DType::kFloat16;
}

// Scalars fail where tensors wrap or give infinity, so such an operator stays with them.
bool MayFailOnScalars(const RowCall& call) {
  const std::string& name = call.op.name;
  if (call.results[0].dtype == DType::kInt64) {
    return !IsOneOf(name, {"Where", "Min", "Max", "Cast"}) ||
           std::any_of(call.operands.begin(), call.operands.end(),
                       [](const Batched& each) { return IsFloat(each.dtype); });
  }
  if (!IsOneOf(name, {"Div", "Mod", "Pow", "Reciprocal"})) return false;
  const Operand last = call.views.back().value();
  const double number = !last.reals.empty() ? last.reals[0]
                        : !last.elements.empty()
                            ? static_cast<double>(last.elements[0].number().value_or(0))
                            : 0;
  return !(number > 0);
}

// A scalar takes the dtype of the tensors beside it, but the tensor of its rows would not.
bool SettleScalars(RowCall& call) {
  if (call.results[0].is_scalar && MayFailOnScalars(call)) return false;
  if (IsOneOf(call.op.name, {"Cast", "CastLike", "Expand"})) return true;
  const size_t first = call.op.name == "Where" ? 1 : 0;
  const bool compares = call.results[0].dtype == DType::kBool;
  DType common = call.results[0].dtype;
  for (size_t at = first; at < call.operands.size() && compares; ++at) {
    const Batched& each = call.operands[at];
    if (!each.is_scalar || common == DType::kBool ||
        (common == DType::kInt64 && IsFloat(each.dtype)))
      common = each.dtype;
    if (!each.is_scalar) break;
  }
  for (size_t at = first; at < call.operands.size(); ++at) {
    Batched& each = call.operands[at];
    if (!each.is_scalar || each.dtype == common) continue;
    // An integer and a float are compared exactly, which a cast may spoil.
    const Ints known = NumbersOf(call.views[at].elements()).value_or(Ints());
    const bool is_small = known.size() == 1 && known[0] > -(1 << 24) && known[0] < 1 << 24;
    if (compares && each.dtype == DType::kInt64 && IsFloat(common) && !is_small) return false;
    if (each.is_shared()) continue;
    if (!IsFloat(common) && each.dtype != DType::kBool) return false;
    each.node = call.out().Cast(each.node, each.dtype = common);
  }
  return true;
}

// anfer::Divide divides scalars as tensors are divided.
Batched DivideRows(const RowCall& call) {
  std::vector<Node> operands;
  for (const Batched& each : call.operands)
    operands.push_back(call.out().Cast(each.node, DType::kFloat64));
  return call.Result(call.out().Onnx("Div", operands), {Layout()});
}

}  // namespace

Batched RowCall::Result(Node applied, const std::vector<Layout>& placed) const {
  Batched whole{
      .kind = Batched::Kind::kTuple, .node = applied, .items = results, .is_packed = true};
  for (size_t at = 0; at < results.size(); ++at) {
    whole.items[at].node = applied;
    whole.items[at].layout = placed[std::min(at, placed.size() - 1)];
  }
  return results.size() == 1 ? whole.items[0] : whole;
}

Node RowCall::Apply(const Operator& changed, const std::vector<Node>& given) const {
  const Node applied = out().Apply(changed, given);
  out().builder().NameLike(applied, node);
  return applied;
}

std::vector<Node> RowCall::Nodes() const {
  std::vector<Node> nodes;
  for (const Batched& operand : operands) nodes.push_back(operand.node);
  return nodes;
}

std::optional<Batched> BatchOperator(RowCall call, bool keeps_ranks) {
  const std::string& name = call.op.name;
  if (name == "anfer::Check") return CheckOfRows(call);
  const Type type = call.node.value().type.value_or(Type());
  if (call.op.outputs == 1) call.results = {Batched::Of(Batched::Kind::kRows, call.node)};
  for (size_t at = 0; call.op.outputs > 1 && at < type.items.size(); ++at)
    call.results.push_back(Batched::Of(Batched::Kind::kRows, type.items[at]));
  const auto has_shape = [](const Batched& each) { return each.shape.has_value(); };
  if (call.results.empty() || !std::all_of(call.results.begin(), call.results.end(), has_shape))
    return std::nullopt;

  if (IsOneOf(name, {"Shape", "Size", "anfer::Dim"})) return SizesOfRow(call);
  if (IsOneOf(name, {"Identity", "anfer::Copy", "anfer::Detach", "anfer::Opaque"}))
    return call.Result(call.out().Reapply(call.node, call.Nodes()), {call.operands[0].layout});
  if (std::all_of(call.operands.begin(), call.operands.end(), has_shape)) {
    if (name == "anfer::Item") return ItemOfRows(call);
    if (name == "anfer::Put") return PutIntoRows(call);
    if (name == "anfer::Divide") return DivideRows(call);
  }
  call.map = call.node.axis_map();
  if (!call.map) return std::nullopt;
  for (const uint32_t at : call.map->shape_operands) {
    if (call.operands[at].has_rows() && name != "CastLike") return std::nullopt;
  }
  if (name == "CastLike" && call.operands[0].is_shared()) {
    Batched cast = Batched::Of(Batched::Kind::kShared, call.node);
    cast.node = call.out().Reapply(call.node, call.Nodes());
    return cast;
  }
  if (IsReshape(name)) return BatchReshape(call, keeps_ranks);
  if (call.map->is_elementwise && !SettleScalars(call)) return std::nullopt;
  const std::optional<Merge> merge = CheapestMerge(call);
  const std::optional<int> lifting = CostOfLifting(call);
  if (merge && (!lifting || merge->cost < *lifting + (keeps_ranks ? 2 : 0))) {
    if (std::optional<Batched> merged = ApplyMerged(call, *merge)) return merged;
  }
  return lifting ? std::optional(Lift(call)) : std::nullopt;
}

}  // namespace anfer::batching
