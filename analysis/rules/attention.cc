// The standard's attention operators, and linear attention.

#include <algorithm>

#include "analysis/rules/failures.h"
#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

constexpr Failure kGateWidth = {"attention", "a gate has {} columns, but needs {} or {}"};
constexpr Failure kMaskTooLong = {"attention", "a mask of length {} is longer than the {} keys"};

// [batch, heads, sequence, head size], from that or from [batch, sequence, hidden].
Shape ByHeads(OpContext& op, int input, int rank, std::string_view heads_attribute) {
  Shape x = op.ShapeOf(input, rank);
  if (rank == 4) return x;
  const Size heads = op.Positive(heads_attribute);
  return {x[0], heads, x[1], op.RequireMultiple(x[2], heads)};
}

void InferAttention(OpContext& op) {
  const int rank = std::min(static_cast<int>(op.ShapeOfAtLeast(0, 3).size()), 4);
  const Shape q = ByHeads(op, 0, rank, "q_num_heads");
  const Shape k = ByHeads(op, 1, rank, "kv_num_heads");
  const Shape v = ByHeads(op, 2, rank, "kv_num_heads");
  const Size batch = op.RequireEqual(op.RequireEqual(q[0], k[0]), v[0]);
  const Size heads = op.RequireEqual(k[1], v[1]);
  const Size head_size = op.RequireEqual(q[3], k[3]);
  op.Require(q[1] % heads == 0, kHeadsDiffer, {q[1], heads});
  const Size past = op.Has(4) ? op.ShapeOf(4, 4)[2] : 0;
  op.RequireShape(4, {batch, heads, past, head_size});
  op.RequireShape(5, {batch, heads, past, v[3]});
  const Size total = past + op.RequireEqual(k[2], v[2]);
  if (const Shape& mask = op.In(3).shape; !mask.empty()) {
    // From opset 24 a short mask is padded.
    const Condition fits = op.version() < 24 ? mask.back() == total : mask.back() <= total;
    op.Require(fits || mask.back() == 1, kMaskTooLong, {mask.back(), total});
    op.RequireBroadcastsTo(3, {batch, q[1], q[2], mask.back()});
  }
  op.Return(rank == 4 ? Shape{batch, q[1], q[2], v[3]} : Shape{batch, q[2], q[1] * v[3]});
  op.Return(1, {batch, heads, total, head_size});
  op.Return(2, {batch, heads, total, v[3]});
  op.Return(3, {batch, q[1], q[2], total});
}

void InferFlexAttention(OpContext& op) {
  const Shape q = op.ShapeOf(0, 4);
  const Shape v = op.ShapeOf(2, 4);
  op.RequireShape(1, {q[0], v[1], v[2], q[3]});
  op.Require(q[1] % v[1] == 0, kHeadsDiffer, {q[1], v[1]});
  op.Return({op.RequireEqual(q[0], v[0]), q[1], q[2], v[3]});
}

// The standard's operator takes just the gates that its rule uses.
void CheckGates(OpContext& op, const Shape& q, const Shape& v) {
  const std::string_view rule = op.Choice("update_rule", "gated_delta linear gated delta");
  if (op.Has(4) != rule.starts_with("gated") || op.Has(5) != rule.ends_with("delta")) {
    op.Refuse("arity",
              "only the gated rules take a decay, only the delta rules a beta, and they must");
  }
  op.Require(q[1] % v[1] == 0, kHeadsDiffer, {q[1], v[1]});
  const Size decays = op.ShapeOf(4, 3)[2];
  op.Require(decays == v[1] || decays == v[1] * q[3], kGateWidth, {decays, v[1], v[1] * q[3]});
  const Size rates = op.ShapeOf(5, 3)[2];
  op.Require(rates == v[1] || rates == 1, kGateWidth, {rates, v[1], 1});
}

void InferLinearAttention(OpContext& op) {
  Shape q = ByHeads(op, 0, 3, "q_num_heads");
  Shape v = ByHeads(op, 2, 3, "kv_num_heads");
  if (op.id() == op::kLinearAttention) {
    const Shape past = op.ShapeOf(3, 4);
    q[0] = op.RequireEqual(q[0], past[0]);
    q[3] = op.RequireEqual(q[3], past[2]);
    v[3] = op.RequireEqual(v[3], past[3]);
    CheckGates(op, q, v);
  }
  op.Return({op.RequireEqual(q[0], v[0]), op.RequireEqual(q[2], v[2]), Max(q[1], v[1]) * v[3]});
  Shape state = {q[0], v[1], q[3], v[3]};
  if (op.Int("state_window") > 0) state.insert(state.begin(), op.Int("state_window"));
  op.Return(1, state).dtype = op.In(op.Has(3) ? 3 : 0).dtype;
}

void InferRotaryEmbedding(OpContext& op) {
  op.ReturnLike(0);
  const Shape& x = op.ShapeOfAtLeast(0, 3);
  op.RequireShape(3, {x[0], x[x.size() - 2]});
}

// The tokens take one axis or two, before the heads. The queries may be packed with the keys and
// values, and then the state gives the sizes.
void InferGatedDeltaNet(OpContext& op) {
  const bool is_packed = !op.Has(1);
  const Shape& q = op.ShapeOfAtLeast(0, is_packed ? 2 : 3);
  const int axes = op.In(0).rank() - (is_packed ? 1 : 2);
  const Shape tokens = Part(q, 0, axes);
  Shape state = op.ShapeOf(6, 4);  // [batch, value heads, value size, key size]
  if (!is_packed) {
    const Shape v = op.ShapeOf(2, axes + 2);
    // Only the number of tokens must agree.
    op.RequireEqual(op.In(1).count(), op.In(0).count());
    op.RequireEqual(Product(tokens), Product(Part(v, 0, axes)));
    op.RequireMultiple(v[axes], q[axes]);
    state = {state[0], op.RequireEqual(state[1], v[axes]), op.RequireEqual(state[2], v.back()),
             op.RequireEqual(state[3], q.back())};
  }
  if (op.Has(3)) {
    state[0] = op.RequireEqual(state[0], op.In(3).count() - 1);
  } else if (axes == 2) {
    state[0] = op.RequireEqual(state[0], q[0]);
  }
  op.Return(Joined(tokens, {state[1], state[2]}));
  op.Return(1, state);
  const Size values = state[1] * state[2];
  const Size keys = is_packed ? (q.back() - values) / 2 : q[axes] * q.back();
  Size decays = state[1] * (op.In(4).rank() == axes + 2 ? state[3] : 1);
  if (op.Has(4) && !op.In(4).has_rank) decays = {};
  op.Return(2, {state[0], op.Int("state_update_capacity") * (decays + keys + values)});
}

constexpr OpRule kAttentionRules[] = {
    {op::kAttention, InferAttention},
    {op::kPreviewFlexAttention, InferFlexAttention},
    {op::kLinearAttention, InferLinearAttention},
    {op::kMsLinearAttention, InferLinearAttention},
    {op::kRotaryEmbedding, InferRotaryEmbedding},
    {op::kMsGatedDeltaNet, InferGatedDeltaNet},
};

}  // namespace

std::span<const OpRule> AttentionRules() { return kAttentionRules; }

}  // namespace anfer::analysis
