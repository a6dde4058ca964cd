// Operators that combine the elements along axes, and the losses.

#include <algorithm>

#include "analysis/rules/op_context.h"
#include "analysis/rules/reals.h"

namespace anfer::analysis {
namespace {

Shape Reduced(const Shape& x, const std::vector<bool>& reduced, bool keeps_axes) {
  Shape shape;
  for (size_t axis = 0; axis < x.size(); ++axis) {
    if (!reduced[axis] || keeps_axes) shape.push_back(reduced[axis] ? 1 : x[axis]);
  }
  return shape;
}

// How far from 0 a term may be. Sizes are taken to be small, so theirs is the least distance.
double Magnitude(Size term) {
  const Interval bounds = term.bounds();
  const auto lower = static_cast<double>(bounds.lower);
  const auto upper = static_cast<double>(bounds.upper);
  return term.has_data() ? std::max({-lower, upper, 1.0}) : std::max({lower, -upper, 1.0});
}

// ONNX Runtime adds and multiplies integers as doubles, in an order of its own.
Size Accumulate(OpContext& op, std::span<const Size> terms, bool multiplies) {
  constexpr double kExactLimit = 0x1p53;
  Size total = multiplies ? 1 : 0;
  double reach = multiplies ? 1 : 0;
  for (const Size term : terms) {
    total = multiplies ? total * term : total + term;
    reach = multiplies ? reach * Magnitude(term) : reach + Magnitude(term);
  }
  return reach < kExactLimit ? FitInteger(op, total, op.In(0).dtype) : Size();
}

// The value of a reduction of all elements.
Size ReduceAll(OpContext& op) {
  const Tensor& x = op.In(0);
  const ir::OpId id = op.id();
  if (id == op::kReduceMax || id == op::kReduceMin) {
    const Extent extent = x.FindExtent();
    const bool is_max = id == op::kReduceMax;
    const bool is_attained = is_max ? extent.highest_attained : extent.lowest_attained;
    if (!is_attained || !SurelyAtMost(1, x.count())) return {};
    return is_max ? extent.highest : extent.lowest;
  }
  if (id != op::kReduceSum && id != op::kReduceProd) return {};
  if (!x.elements.empty()) return Accumulate(op, x.elements, id == op::kReduceProd);
  if (id != op::kReduceSum || !x.extent.is_uniform()) return {};
  return Accumulate(op, Shape{x.extent.lowest, x.count()}, true);
}

// The order in which a longer sum or product is rounded is the runtime's choice.
Real ReduceAllReals(OpContext& op) {
  const std::span<const Real> values = op.In(0).reals;
  const ir::OpId id = op.id();
  Real (Reals::*combine)(const Real&, const Real&) const = nullptr;
  if (id == op::kReduceMax) combine = &Reals::Max;
  if (id == op::kReduceMin) combine = &Reals::Min;
  if (id == op::kReduceSum && values.size() <= 2) combine = &Reals::Add;
  if (id == op::kReduceProd && values.size() <= 2) combine = &Reals::Mul;
  if (combine == nullptr || values.empty()) return {};
  const Reals reals(op, op.In(0).dtype);
  Real total = values[0];
  for (size_t at = 1; at < values.size(); ++at) total = (reals.*combine)(total, values[at]);
  return total;
}

void InferReduce(OpContext& op) {
  const bool keeps_axes = op.Flag("keepdims", true);
  const bool has_operand = op.Has(1) && op.id() != op::kMsQLinearReduceMean;
  const std::optional<Integers> axes =
      has_operand ? op.Numbers(1) : Integers(op.Ints("axes").begin(), op.Ints("axes").end());
  if (axes && axes->empty() && op.Flag("noop_with_empty_axes")) {
    op.ReturnLike(0);
    return;
  }
  if (axes && axes->empty() && !keeps_axes) op.Return({});
  const Shape& x = op.ShapeOf(0);
  if (!axes) {
    Shape shape = x;
    for (Size& size : shape) size = size.Is(1) ? size : Size();
    if (keeps_axes) op.Return(std::move(shape));
    if (!keeps_axes && op.In(1).count().Is(1) && !x.empty()) op.Return(Unknowns(x.size() - 1));
    return;
  }
  std::vector<bool> reduced(x.size(), axes->empty());
  // Runtimes let a tensor of rank 0 be reduced over axis 0 or -1.
  for (const int64_t axis : x.empty() ? Integers() : *axes) {
    reduced[op.Axis(axis, op.In(0).rank())] = true;
  }
  Tensor& result = op.Return(Reduced(x, reduced, keeps_axes));
  if (result.TrackedCount() != 1) return;
  if (result.is_integral()) result.elements = {ReduceAll(op)};
  if (!result.is_integral()) result.reals = {ReduceAllReals(op)};
}

void InferArgExtremum(OpContext& op) {
  const Shape& x = op.ShapeOf(0);
  const int axis = op.Axis(op.Int("axis"), op.In(0).rank());
  std::vector<bool> reduced(x.size());
  reduced[axis] = true;
  op.Return(Reduced(x, reduced, op.Flag("keepdims", true)));
}

void InferCumulative(OpContext& op) {
  Tensor& result = op.ReturnLike(0);
  const Size axis = op.Single(1);
  if (!axis.number()) return;
  op.Axis(*axis.number(), static_cast<int>(op.ShapeOfAtLeast(0, 1).size()));
  if (result.rank() != 1 || op.Flag("reverse") || op.id() != op::kCumSum) return;
  Size total = 0;
  for (const Size element : op.In(0).elements) {
    const Size next = FitInteger(op, total + element, result.dtype);
    result.elements.push_back(op.Flag("exclusive") ? total : next);
    total = next;
  }
}

// Scores [N, C, d...] against labels [N, d...].
void InferLoss(OpContext& op) {
  const bool is_reduced = op.Choice("reduction", "mean none sum") != "none";
  if (is_reduced) op.Return({});
  if (!is_reduced) op.ReturnLike(1);
  op.ReturnLike(0, 1);
  Shape labels = op.ShapeOfAtLeast(0, 2);
  op.ShapeOf(2, 1);  // ONNX Runtime needs weights only for the classes that occur.
  labels.erase(labels.begin() + 1);
  op.ShapeOf(1, static_cast<int>(labels.size()));
  if (!is_reduced && !op.In(1).has_rank) op.Return(Unknowns(labels.size()));
}

constexpr OpRule kReductionRules[] = {
    {op::kReduceL1, InferReduce},
    {op::kReduceL2, InferReduce},
    {{op::kReduceLogSum, 1, 28}, InferReduce},
    {{op::kReduceLogSumExp, 1, 28}, InferReduce},
    {op::kReduceMax, InferReduce},
    {op::kReduceMean, InferReduce},
    {op::kReduceMin, InferReduce},
    {op::kReduceProd, InferReduce},
    {op::kReduceSum, InferReduce},
    {op::kReduceSumSquare, InferReduce},
    {op::kMsQLinearReduceMean, InferReduce},
    {op::kArgMax, InferArgExtremum},
    {op::kArgMin, InferArgExtremum},
    {op::kCumProd, InferCumulative},
    {op::kCumSum, InferCumulative},
    {op::kNegativeLogLikelihoodLoss, InferLoss},
    {op::kSoftmaxCrossEntropyLoss, InferLoss},
};

}  // namespace

std::span<const OpRule> ReductionRules() { return kReductionRules; }

}  // namespace anfer::analysis
