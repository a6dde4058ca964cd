// Gated activations, and the operators that mix parallel residual streams.

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

// The operands do not broadcast.
void InferSwiGLU(OpContext& op) {
  Shape shape = op.ShapeOf(op.In(0).has_rank ? 0 : 1);
  const Shape other = op.ShapeOf(1, static_cast<int>(shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = op.RequireEqual(shape[axis], other[axis]);
  }
  op.Return(std::move(shape));
}

// A single operand holds both halves.
void InferClampedSwiGLU(OpContext& op) {
  if (op.Has(1)) return InferSwiGLU(op);
  const Shape& x = op.ShapeOfAtLeast(0, 1);
  op.Return(Joined(AllButLast(x), {op.RequireMultiple(x.back(), 2)}));
}

void InferGatedRMSNorm(OpContext& op) {
  op.ReturnLike(0);
  const Shape& x = op.ShapeOfAtLeast(0, 1);
  op.RequireMultiple(x.back(), op.In(1).count());
  op.RequireShape(2, x);
}

void InferLinearAttentionGate(OpContext& op) {
  op.ReturnLike(0);
  op.ReturnLike(0, 1);
  const Shape& x = op.ShapeOfAtLeast(0, 1);
  for (const int input : {1, 2}) op.RequireEqual(op.In(input).count(), x.back());
  if (op.output_count() > 1) op.RequireShape(3, x);
}

// The keys are [batch, length, streams, width], and all streams share one value.
void InferEngramGate(OpContext& op) {
  const Shape keys = op.ShapeOf(0, 4);
  op.RequireShape(1, keys);
  op.RequireShape(2, {keys[0], keys[1], keys[3]});
  for (const int input : {3, 4, 5}) op.RequireShape(input, {keys[2], keys[3]});
  op.Return(keys);
  op.Return(1, keys);
}

// The shape of one stream. The streams have an axis of their own, or lie side by side on the last.
Shape OneStream(OpContext& op) {
  const int64_t streams = op.Int("num_branches");
  const Shape& x = op.ShapeOfAtLeast(0, streams > 0 ? 1 : 2);
  if (streams > 0) return Joined(AllButLast(x), {op.RequireMultiple(x.back(), streams)});
  return Joined(Part(x, 0, op.In(0).rank() - 2), {x.back()});
}

void InferBranchwiseRMSNorm(OpContext& op) {
  op.ReturnLike(0);
  OneStream(op);
}

// The gates have the streams' leading axes, and then one of several forms.
void CheckStreamGates(OpContext& op, int input, const Shape& stream) {
  if (!op.In(input).has_rank) return;
  const Shape& gates = op.ShapeOfAtLeast(input, static_cast<int>(stream.size()));
  for (size_t axis = 0; axis + 1 < stream.size(); ++axis)
    op.RequireEqual(gates[axis], stream[axis]);
}

void InferHyperConnectionPreMix(OpContext& op) {
  CheckStreamGates(op, 1, op.Return(OneStream(op)).shape);
}

void InferHyperConnectionPostMix(OpContext& op) {
  op.ReturnLike(0);
  const Shape stream = OneStream(op);
  op.RequireShape(1, stream);
  CheckStreamGates(op, 2, stream);
}

void InferHyperConnectionLowRankMix(OpContext& op) {
  const int64_t streams = op.Positive("num_branches");
  op.ReturnLike(0, 2);
  op.Return(1, Joined(AllButLast(op.Return(OneStream(op)).shape), {streams}));
}

constexpr OpRule kGatingRules[] = {
    {{op::kSwiGLU, 28, 28}, InferSwiGLU},
    {op::kMsSwiGLU, InferClampedSwiGLU},
    {op::kMsScaledSiLU, InferSameShape},
    {op::kMsGatedRMSNorm, InferGatedRMSNorm},
    {op::kMsLinearAttentionGate, InferLinearAttentionGate},
    {op::kMsEngramGate, InferEngramGate},
    {op::kMsBranchwiseRMSNorm, InferBranchwiseRMSNorm},
    {op::kMsHyperConnectionPreMix, InferHyperConnectionPreMix},
    {op::kMsHyperConnectionPostMix, InferHyperConnectionPostMix},
    {op::kMsHyperConnectionLowRankMix, InferHyperConnectionLowRankMix},
};

}  // namespace

std::span<const OpRule> GatingRules() { return kGatingRules; }

}  // namespace anfer::analysis
