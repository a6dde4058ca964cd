// Derivatives of the operators that multiply, reduce or rearrange tensors.

#include <numeric>

#include "ir/builder.h"
#include "optimizer/gradient/sweep.h"

namespace anfer::optimizer::gradient {
namespace {

using Ints = std::vector<int64_t>;

[[noreturn]] void Refuse(const Step& step, const std::string& condition) {
  throw ir::InputError("no-derivative", step.sweep.module().PlaceOf(step.result),
                       step.primitive.name + " has a derivative only " + condition);
}

int64_t RankOf(const Step& step, NodeId node) {
  const analysis::AbstractValue& type = step.sweep.program().TypeOf(node);
  if (!type.has_rank) Refuse(step, "where ranks are known");
  return std::ssize(type.dims);
}

NodeId Reshaped(Sweep& sweep, NodeId x, NodeId shape) {
  return sweep.Op(op::kReshape, {x, shape}, {{"allowzero", int64_t{1}}});
}

NodeId Flat(Sweep& sweep, NodeId x) { return sweep.Op(op::kReshape, {x, sweep.Ints({{-1}})}); }

// The number of each element of a tensor of this shape, as a vector.
NodeId Positions(Sweep& sweep, NodeId x) {
  return sweep.Op(op::kRange, {sweep.Int(0), sweep.Measure(x, op::kSize), sweep.Int(1)});
}

void PullReshape(const Step& step) {
  Sweep& sweep = step.sweep;
  sweep.AddDense(step[0], Reshaped(sweep, sweep.TakeDense(step.result), sweep.ShapeOf(step[0])));
}

void PullExpand(const Step& step) {
  AddBroadcast(step.sweep, step[0], step.sweep.TakeDense(step.result));
}

void PullSumTo(const Step& step) {
  Sweep& sweep = step.sweep;
  sweep.AddDense(step[0],
                 sweep.Op(op::kExpand, {sweep.TakeDense(step.result), sweep.ShapeOf(step[0])}));
}

void PullTranspose(const Step& step) {
  std::vector<ir::Attribute> attributes;
  if (const auto* order = std::get_if<Ints>(step.primitive.Find("perm"))) {
    const int64_t rank = std::ssize(*order);
    Ints inverse(rank);
    for (int64_t axis = 0; axis < rank; ++axis) inverse.at(((*order)[axis] + rank) % rank) = axis;
    attributes.push_back({"perm", inverse});
  }
  step.sweep.AddDense(
      step[0], step.sweep.Op(op::kTranspose, {step.sweep.TakeDense(step.result)}, attributes));
}

// For an operator that is its own transpose.
void PullAlike(const Step& step) {
  Nodes operands = step.operands;
  operands[0] = step.sweep.TakeDense(step.result);
  step.sweep.AddDense(step[0], step.sweep.Apply(step.callee, operands));
}

NodeId Swapped(const Step& step, NodeId matrix) {
  Ints order(RankOf(step, matrix));
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 1], order[order.size() - 2]);
  return step.sweep.Op(op::kTranspose, {matrix}, {{"perm", order}});
}

void PullMatMul(const Step& step) {
  Sweep& sweep = step.sweep;
  const auto widened = [&](NodeId x, int64_t axis) {
    return sweep.Op(op::kUnsqueeze, {x, sweep.Ints({{axis}})});
  };
  const bool is_row = RankOf(step, step[0]) == 1;
  const bool is_column = RankOf(step, step[1]) == 1;
  NodeId g = sweep.TakeDense(step.result);
  if (is_column) g = widened(g, -1);
  if (is_row) g = widened(g, -2);
  const auto add = [&](NodeId operand, NodeId product, bool is_vector, int64_t axis) {
    const bool is_batched = RankOf(step, product) > 2;
    if (is_vector) product = sweep.Op(op::kSqueeze, {product, sweep.Ints({{axis}})});
    is_batched ? AddBroadcast(sweep, operand, product) : sweep.AddDense(operand, product);
  };
  if (sweep.IsActive(step[0])) {
    const NodeId right = is_column ? widened(step[1], 0) : Swapped(step, step[1]);
    add(step[0], sweep.Op(op::kMatMul, {g, right}), is_row, -2);
  }
  if (sweep.IsActive(step[1])) {
    const NodeId left = is_row ? widened(step[0], 1) : Swapped(step, step[0]);
    add(step[1], sweep.Op(op::kMatMul, {left, g}), is_column, -1);
  }
}

void PullConcat(const Step& step) {
  Sweep& sweep = step.sweep;
  const int64_t axis = step.Int("axis", 0);
  const auto count = static_cast<int>(step.operands.size());
  Nodes extents;
  for (const NodeId part : step.operands)
    extents.push_back(sweep.Measure(part, op::kDim, {{"axis", axis}}));
  const NodeId parts =
      sweep.Op(op::kSplit, {sweep.TakeDense(step.result), sweep.Op(op::kVector, extents)},
               {{"axis", axis}}, count);
  for (int at = 0; at < count; ++at) {
    if (sweep.IsActive(step[at]))
      sweep.AddDense(step[at], count == 1 ? parts : sweep.Item(parts, at));
  }
}

// The dense cotangents of a result that is a tuple or a list.
NodeId TakeFilled(const Step& step) {
  return step.sweep.Op(op::kFill, {step.sweep.TakeLazy(step.result), step.result});
}

void PullSplit(const Step& step) {
  Sweep& sweep = step.sweep;
  if (step.primitive.outputs == 1) return sweep.AddDense(step[0], sweep.TakeDense(step.result));
  const NodeId whole = TakeFilled(step);
  Nodes parts;
  for (int at = 0; at < step.primitive.outputs; ++at) parts.push_back(sweep.Item(whole, at));
  sweep.AddDense(step[0], sweep.Op(op::kConcat, parts, {{"axis", step.Int("axis", 0)}}));
}

void PullConcatFromSequence(const Step& step) {
  Sweep& sweep = step.sweep;
  std::vector<ir::Attribute> attributes = {{"axis", step.Int("axis", 0)}};
  Nodes operands = {sweep.TakeDense(step.result)};
  if (step.Int("new_axis", 0) != 0) {
    attributes.push_back({"keepdims", int64_t{0}});
  } else {
    operands.push_back(sweep.Measure(step[0], op::kExtents, attributes));
  }
  sweep.AddLazy(step[0], sweep.Op(op::kSplitToSequence, operands, attributes));
}

void PullSplitToSequence(const Step& step) {
  const bool stacks = step.operands.size() == 1 && step.Int("keepdims", 1) == 0;
  step.sweep.AddDense(step[0], step.sweep.Op(op::kConcatFromSequence, {TakeFilled(step)},
                                             {{"axis", step.Int("axis", 0)},
                                              {"new_axis", int64_t{stacks ? 1 : 0}}}));
}

// For an operator whose every result element is one of its first operand's. Applied to the
// positions of those, it tells where each part of the cotangent belongs.
void PullSelection(const Step& step) {
  Sweep& sweep = step.sweep;
  const NodeId g = sweep.TakeDense(step.result);
  const NodeId shape = sweep.ShapeOf(step[0]);
  Nodes operands = step.operands;
  operands[0] = Reshaped(sweep, Positions(sweep, step[0]), shape);
  const NodeId sources = Flat(sweep, sweep.Apply(step.callee, operands));
  const NodeId sum = sweep.Op(op::kScatterElements,
                              {Flat(sweep, sweep.TakeDense(step[0])), sources, Flat(sweep, g)},
                              {{"reduction", std::string("add")}});
  sweep.AddDense(step[0], Reshaped(sweep, sum, shape));
}

void PullScatterElements(const Step& step) {
  Sweep& sweep = step.sweep;
  const auto* reduction = std::get_if<std::string>(step.primitive.Find("reduction"));
  const bool adds = reduction != nullptr && *reduction == "add";
  if (!adds && reduction != nullptr && *reduction != "none") Refuse(step, "if it sets or adds");
  const std::vector<ir::Attribute> axis = {{"axis", step.Int("axis", 0)}};
  const NodeId g = sweep.TakeDense(step.result);
  const NodeId shape = sweep.ShapeOf(step[1]);
  const NodeId zero = sweep.Number(g, 0);
  if (sweep.IsActive(step[2])) {
    NodeId gathered = sweep.Op(op::kGatherElements, {g, step[1]}, axis);
    if (!adds) {
      // Of several updates to one place, only the one that stays counts.
      const NodeId own = Reshaped(sweep, Positions(sweep, step[1]), shape);
      const NodeId board = sweep.Op(op::kExpand, {sweep.Ints({{0}}), sweep.ShapeOf(step[0])});
      const NodeId winners = sweep.Op(
          op::kGatherElements, {sweep.Apply(step.callee, {board, step[1], own}), step[1]}, axis);
      gathered = sweep.Op(op::kWhere, {sweep.Op(op::kEqual, {winners, own}), gathered, zero});
    }
    sweep.AddDense(step[2], gathered);
  }
  if (!sweep.IsActive(step[0])) return;
  sweep.AddDense(
      step[0],
      adds ? g
           : sweep.Apply(
                 step.callee,
                 {g, step[1], sweep.Op(op::kExpand, {sweep.Op(op::kCastLike, {zero, g}), shape})}));
}

// In place, so that reading elements in a loop has a gradient in linear time.
void PullItem(const Step& step) {
  Sweep& sweep = step.sweep;
  const NodeId g = sweep.TakeDense(step.result);
  if (step.operands.size() == 1) return sweep.AddDense(step[0], g);
  Nodes operands = step.operands;
  operands[0] = sweep.TakeDense(step[0]);
  const NodeId sum = sweep.Op(op::kAdd, {sweep.Op(op::kItem, operands), g});
  operands.insert(operands.begin() + 1, sum);
  sweep.AddDense(step[0], sweep.Op(op::kPut, operands));
}

void PullPut(const Step& step) {
  Sweep& sweep = step.sweep;
  Nodes operands = step.operands;
  operands[0] = sweep.TakeDense(step.result);
  if (sweep.IsActive(step[1])) {
    Nodes reading = operands;
    reading.erase(reading.begin() + 1);
    AddBroadcast(sweep, step[1], sweep.Op(op::kCopy, {sweep.Op(op::kItem, reading)}));
  }
  operands[1] = sweep.Number(operands[0], 0);
  if (sweep.IsActive(step[0])) sweep.AddDense(step[0], sweep.Op(op::kPut, operands));
}

// A reduction, whose results and cotangents broadcast to its operand.
class Reduction {
 public:
  explicit Reduction(const Step& step) : step_(step), sweep_(step.sweep) {
    if (const auto* axes = std::get_if<Ints>(step.primitive.Find("axes")))
      axes_ = sweep_.Ints(*axes);
    if (step.operands.size() > 1 && step[1] != sweep_.None()) axes_ = step[1];
  }

  NodeId axes() const { return axes_; }
  int64_t AxisCount() const {
    if (!axes_.valid()) return 0;
    const analysis::AbstractValue& type = sweep_.program().TypeOf(axes_);
    const std::optional<int64_t> count =
        type.dims.size() == 1 && type.dims[0].valid()
            ? sweep_.program().domain().sizes().AsConstant(type.dims[0])
            : std::nullopt;
    if (!count) Refuse(step_, "where the number of its axes is known");
    return *count;
  }

  NodeId Kept(NodeId reduced) const {
    const bool has_all_axes = !axes_.valid() || step_.Int("keepdims", 1) != 0;
    return has_all_axes ? reduced : sweep_.Op(op::kUnsqueeze, {reduced, axes_});
  }
  NodeId Cotangent() const { return Kept(sweep_.TakeDense(step_.result)); }
  NodeId Stretched(NodeId kept) const {
    return sweep_.Op(op::kExpand, {kept, sweep_.ShapeOf(step_[0])});
  }
  NodeId Again(ir::OpId id, NodeId x) const {
    return sweep_.Op(id, axes_.valid() ? Nodes{x, axes_} : Nodes{x},
                     {{"noop_with_empty_axes", step_.Int("noop_with_empty_axes", 0)}});
  }

 private:
  const Step& step_;
  Sweep& sweep_;
  NodeId axes_;
};

void PullReduceSum(const Step& step) {
  const Reduction reduction(step);
  step.sweep.AddDense(step[0], reduction.Stretched(reduction.Cotangent()));
}

void PullReduceMean(const Step& step) {
  Sweep& sweep = step.sweep;
  const Reduction reduction(step);
  const NodeId g = reduction.Cotangent();
  // A count may be beyond a narrow float.
  const auto size = [&](NodeId x) {
    return sweep.Op(op::kCast, {sweep.Measure(x, op::kSize)},
                    {{"to", static_cast<int64_t>(ir::DType::kFloat64)}});
  };
  const NodeId share =
      sweep.Op(op::kCastLike, {sweep.Op(op::kDiv, {size(step.result), size(step[0])}), g});
  sweep.AddDense(step[0], reduction.Stretched(sweep.Op(op::kMul, {g, share})));
}

// Equal extremes share the cotangent.
void PullReduceExtreme(const Step& step) {
  Sweep& sweep = step.sweep;
  const Reduction reduction(step);
  const NodeId g = reduction.Cotangent();
  const NodeId hits =
      sweep.Op(op::kCastLike, {sweep.Op(op::kEqual, {step[0], reduction.Kept(step.result)}), g});
  sweep.AddDense(
      step[0],
      sweep.Op(op::kMul, {hits, sweep.Op(op::kDiv, {g, reduction.Again(op::kReduceSum, hits)})}));
}

// The product of the other elements along one axis. No division spoils it at 0 or at infinity.
NodeId OthersAlong(Sweep& sweep, NodeId x, NodeId axis) {
  constexpr int kFirstWithCumProd = 26;
  const auto running = [&](int64_t reverse) {
    const NodeId callee =
        ir::Builder(sweep.module(), ir::GraphId{})
            .Function(ir::MakePrimitive(op::kCumProd, kFirstWithCumProd,
                                        {{"exclusive", int64_t{1}}, {"reverse", reverse}}));
    return sweep.Apply(callee, {x, axis});
  };
  return sweep.Op(op::kMul, {running(0), running(1)});
}

void PullReduceProd(const Step& step) {
  Sweep& sweep = step.sweep;
  const Reduction reduction(step);
  const int64_t count = reduction.AxisCount();
  NodeId g = reduction.Cotangent();
  NodeId x = step[0];
  if (count == 0 && step.Int("noop_with_empty_axes", 0) == 0) {
    const NodeId others = OthersAlong(sweep, Flat(sweep, x), sweep.Int(0));
    g = sweep.Op(op::kMul, {g, Reshaped(sweep, others, sweep.ShapeOf(x))});
  }
  for (int64_t at = 0; at < count; ++at) {
    const NodeId axis = sweep.Op(op::kGather, {reduction.axes(), sweep.Int(at)});
    g = sweep.Op(op::kMul, {g, OthersAlong(sweep, x, axis)});
    if (at + 1 < count) x = sweep.Op(op::kReduceProd, {x, Flat(sweep, axis)});
  }
  sweep.AddDense(step[0], g);
}

NodeId SummedBackwards(const Step& step, NodeId x) {
  return step.sweep.Op(
      op::kCumSum, {x, step[1]},
      {{"exclusive", step.Int("exclusive", 0)}, {"reverse", 1 - step.Int("reverse", 0)}});
}

void PullCumSum(const Step& step) {
  step.sweep.AddDense(step[0], SummedBackwards(step, step.sweep.TakeDense(step.result)));
}

// The first factor of 0 gets the derivative that it would have as a 1; all later ones get none.
void PullCumProd(const Step& step) {
  Sweep& sweep = step.sweep;
  const NodeId g = sweep.TakeDense(step.result);
  const NodeId one = sweep.Number(g, 1);
  const NodeId is_zero = sweep.Op(op::kEqual, {step[0], sweep.Number(g, 0)});
  const NodeId seen = sweep.Op(op::kCumSum, {sweep.Op(op::kCastLike, {is_zero, g}), step[1]},
                               {{"reverse", step.Int("reverse", 0)}});
  const NodeId is_first = sweep.Op(op::kAnd, {is_zero, sweep.Op(op::kEqual, {seen, one})});
  const NodeId without =
      sweep.Apply(step.callee, {sweep.Op(op::kWhere, {is_first, one, step[0]}), step[1]});
  const NodeId usual =
      sweep.Op(op::kDiv, {SummedBackwards(step, sweep.Op(op::kMul, {g, step.result})),
                          sweep.Op(op::kWhere, {is_zero, one, step[0]})});
  sweep.AddDense(
      step[0],
      sweep.Op(op::kWhere,
               {is_first, SummedBackwards(step, sweep.Op(op::kMul, {g, without})), usual}));
}

void PullSoftmax(const Step& step) {
  constexpr int kFirstWithOneAxis = 13;
  if (step.primitive.version < kFirstWithOneAxis) Refuse(step, "from opset 13 on");
  Sweep& sweep = step.sweep;
  const bool is_log = step.primitive.id == op::kLogSoftmax;
  const NodeId g = sweep.TakeDense(step.result);
  const NodeId weighted = is_log ? g : sweep.Op(op::kMul, {g, step.result});
  const NodeId total = sweep.Op(op::kReduceSum, {weighted, sweep.Ints({{step.Int("axis", -1)}})});
  const NodeId shares = is_log ? sweep.Op(op::kExp, {step.result}) : step.result;
  sweep.AddDense(step[0], sweep.Op(op::kSub, {weighted, sweep.Op(op::kMul, {shares, total})}));
}

constexpr Derivative kTensorDerivatives[] = {
    {{op::kCompress, 1, 28}, PullSelection},
    {op::kConcat, PullConcat},
    {op::kConcatFromSequence, PullConcatFromSequence},
    {op::kCumProd, PullCumProd},
    {op::kCumSum, PullCumSum},
    {op::kExpand, PullExpand},
    {op::kFlatten, PullReshape},
    {op::kGather, PullSelection},
    {op::kGatherElements, PullSelection},
    {op::kGatherND, PullSelection},
    {op::kLogSoftmax, PullSoftmax},
    {op::kMatMul, PullMatMul},
    {op::kReduceMax, PullReduceExtreme},
    {op::kReduceMean, PullReduceMean},
    {op::kReduceMin, PullReduceExtreme},
    {op::kReduceProd, PullReduceProd},
    {op::kReduceSum, PullReduceSum},
    {op::kReshape, PullReshape},
    {op::kScatterElements, PullScatterElements},
    {op::kSlice, PullSelection},
    {op::kSoftmax, PullSoftmax},
    {op::kSplit, PullSplit},
    {op::kSplitToSequence, PullSplitToSequence},
    {op::kSqueeze, PullReshape},
    {op::kTile, PullSelection},
    {op::kTranspose, PullTranspose},
    {op::kTrilu, PullAlike},
    {op::kUnsqueeze, PullReshape},
    {op::kItem, PullItem},
    {op::kPut, PullPut},
    {op::kSumTo, PullSumTo},
};

}  // namespace

std::span<const Derivative> TensorDerivatives() { return kTensorDerivatives; }

}  // namespace anfer::optimizer::gradient
