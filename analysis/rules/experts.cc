// Mixtures of experts, and their routers.

#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

constexpr Failure kRoutesDiffer = {"experts", "there are {} tokens, but routes for {}"};
constexpr Failure kExpertWidths = {"experts", "weights of {} by {} do not fit tokens of width {}"};

// Returns the number of experts.
Size ReturnRouted(OpContext& op) {
  op.ReturnLike(0);
  const Shape routes = op.ShapeOf(1, 2);
  op.RequireEqual(Product(AllButLast(op.ShapeOfAtLeast(0, 2))), routes[0], kRoutesDiffer);
  return routes[1];
}

// An expert's matrices may be stored transposed. The first may hold a gate as well.
void InferMoE(OpContext& op) {
  const Size experts = ReturnRouted(op);
  const Size width = op.ShapeOf(0).back();
  const auto inner_size = [&](int input) {
    op.RequireShape(input, {experts, Size(), Size()});
    const Shape own = op.ShapeOf(input, 3);
    op.Require(own[1] == width || own[2] == width, kExpertWidths, {own[1], own[2], width});
    return own[1] + own[2] - width;
  };
  const Size up = inner_size(2);
  const Size down = inner_size(4);
  op.Require(up == down || up == 2 * down, kInnerDimsDiffer, {up, down});
  op.RequireShape(3, {experts, up});
  op.RequireShape(5, {experts, width});
}

// The weights are packed, so their scales and biases show the sizes.
void InferQMoE(OpContext& op) {
  const Size experts = ReturnRouted(op);
  const Size width = op.ShapeOf(0).back();
  for (const int weights : {2, 5}) op.RequireShape(weights, {experts, Size(), Size()});
  op.RequireShape(4, {experts, Size()});
  op.RequireShape(7, {experts, width});
  if (op.String("quant_type", "int") != "int") return;
  if (op.In(6).rank() >= 2) op.RequireEqual(op.ShapeOf(6)[1], width);
}

// With a projection, the first operand holds activations instead of logits.
void InferMoEGroupRouter(OpContext& op) {
  const Shape& x = op.ShapeOfAtLeast(0, 1);
  const Size experts = op.In(1).count();
  op.RequireShape(2, {experts, x.back()});
  const Shape scores = {Product(AllButLast(x)),
                        op.Has(2) ? experts : op.RequireEqual(experts, x.back())};
  for (const int output : {0, 1, 2}) op.Return(output, scores);
}

// One product gives the router's logits, and both halves of a gated activation.
void InferRouterGateUpProj(OpContext& op) {
  const Shape product = MatrixProductShape(op, op.ShapeOf(0), op.ShapeOf(1, 2));
  const Size logits = op.Int("router_size");
  op.Return(Joined(AllButLast(product), {logits}));
  op.Return(1, Joined(AllButLast(product), {op.RequireMultiple(product.back() - logits, 2)}));
}

constexpr OpRule kExpertRules[] = {
    {op::kMsMoE, InferMoE},
    {op::kMsQMoE, InferQMoE},
    {op::kMsMoEPacked, InferSameShape},
    {op::kMsMoEGroupRouter, InferMoEGroupRouter},
    {op::kMsRouterGateUpProj, InferRouterGateUpProj},
};

}  // namespace

std::span<const OpRule> ExpertRules() { return kExpertRules; }

}  // namespace anfer::analysis
