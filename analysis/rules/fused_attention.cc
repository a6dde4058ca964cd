// ONNX Runtime's attention operators, with their caches and helpers.

#include "analysis/rules/failures.h"
#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

// The width of the values, from weights that project to queries, keys and values side by side.
Size ValueWidth(OpContext& op, Size input_width) {
  const Shape weights = op.ShapeOf(1, 2);
  op.RequireEqual(input_width, weights[0], kInnerDimsDiffer);
  op.RequireShape(2, {weights[1]});
  const std::span<const int64_t> widths = op.Ints("qkv_hidden_sizes");
  return widths.size() == 3 ? widths[2] : op.RequireMultiple(weights[1], 3);
}

// The cache is [2, batch, heads, length, head size].
void InferFusedAttention(OpContext& op) {
  const int past = op.id() == op::kMsQAttention ? 8 : 4;
  const int mask = op.id() == op::kMsQAttention ? 5 : 3;
  const Shape x = op.ShapeOf(0, 3);
  const Size width = ValueWidth(op, x[2]);
  const Size heads = op.Positive("num_heads");
  op.Return({x[0], x[1], width});
  Shape cache = {2, x[0], heads, op.Has(past) ? op.ShapeOf(past, 5)[3] : 0, width / heads};
  op.RequireShape(past, cache);
  if (!op.Has(past) || !op.Flag("past_present_share_buffer")) {
    cache[3] = cache[3] + x[1];
    if (op.In(mask).rank() == 2) op.RequireBroadcastsTo(mask, {x[0], cache[3]});
  }
  op.Return(1, cache);
}

// Keys and values come as [batch, length, hidden], split by heads, or packed with the queries.
void InferMultiHeadAttention(OpContext& op) {
  const bool is_decoder = op.id() == op::kMsDecoderMaskedMultiHeadAttention;
  const int past = is_decoder ? 5 : 6;
  const Size heads = op.Positive("num_heads");
  op.Out(3).dtype = op.In(0).dtype;
  op.Return(Unknowns(3));
  const Shape& q = op.ShapeOfAtLeast(0, 3);
  Size key_size = q.size() == 5 ? q[4] : q[2] / (op.Has(1) ? heads : 3 * heads);
  Size value_size = key_size;
  Size width = heads * value_size;
  Size length = q[1];
  if (q.size() == 3) op.RequireMultiple(q[2], heads);
  if (op.Has(1)) {
    const Shape& k = op.ShapeOfAtLeast(1, 3);
    op.RequireEqual(q[0], k[0]);
    length = k[k.size() == 4 ? 2 : 1];
    if (q.size() == 3 && k.size() == 3) op.RequireEqual(q[2], k[2]);
    if (q.size() == 3 && k.size() == 4) op.RequireShape(1, {q[0], heads, length, key_size});
  }
  if (op.Has(2)) {
    const Shape& v = op.ShapeOfAtLeast(2, 3);
    op.RequireEqual(q[0], v[0]);
    op.RequireEqual(length, v[v.size() == 4 ? 2 : 1]);
    value_size = v.size() == 4 ? v[3] : v[2] / heads;
    width = v.size() == 4 ? heads * v[3] : v[2];
  }
  op.Return({q[0], q[1], width});
  if (op.Has(past)) {
    const Size cached = op.ShapeOf(past, 4)[2];
    op.RequireShape(past, {q[0], heads, cached, key_size});
    op.RequireShape(past + 1, {q[0], heads, cached, Size()});
    const bool shares_buffer = is_decoder || op.Has(8);
    length = shares_buffer ? cached : op.In(1).rank() == 4 ? Size() : cached + length;
  }
  op.Return(1, {q[0], heads, length, key_size});
  op.Return(2, {q[0], heads, length, value_size});
  op.Return(3, {q[0], heads, q[1], is_decoder || op.Has(8) ? Size() : length});
}

// The head size, from queries that may be packed with keys and values.
Size GroupedHeadSize(OpContext& op, Size width) {
  const Size heads = op.Positive("num_heads");
  return op.RequireMultiple(width,
                            op.Has(1) ? heads : heads + 2 * Size(op.Positive("kv_num_heads")));
}

// The keys and values may be packed with the queries.
void CheckGroupedOperands(OpContext& op, Size batch, Size head_size) {
  const Size heads = op.Positive("num_heads");
  const Size groups = op.Positive("kv_num_heads");
  op.Require(heads % groups == 0, kHeadsDiffer, {heads, groups});
  op.RequireMultiple(head_size, 8);
  op.RequireShape(1, {batch, Size(), groups * head_size});
  op.RequireShape(2, {batch, op.ShapeOf(1, 3)[1], groups * head_size});
  op.RequireEqual(op.ShapeOf(3, 4)[2], op.ShapeOf(4, 4)[2]);
}

// The tables have a row for each position, and a column for each pair that turns.
void CheckRotaryTables(OpContext& op, int cosines, Size length, Size head_size) {
  constexpr Failure kTooLong = {"index-range", "a sequence of {} is longer than the {} positions"};
  constexpr Failure kTooWide = {"attention", "cannot rotate {} pairs in a head of size {}"};
  const Shape table = op.ShapeOf(cosines, 2);
  op.RequireShape(cosines + 1, {Size(), table[1]});
  op.Require(length <= table[0], kTooLong, {length, table[0]});
  op.Require(2 * table[1] <= head_size, kTooWide, {table[1], head_size});
}

void CheckGroupedLengths(OpContext& op, const Shape& q, Size total) {
  constexpr Failure kKeysDiffer = {"attention", "there are {} new keys for {} queries"};
  constexpr Failure kLaterPrompt = {"attention",
                                    "{} tokens that follow others need a batch of 1, not {}"};
  constexpr Failure kCacheDiffers = {
      "attention", "a total length of {} neither fits a cache of {} nor extends it by {}"};
  // Without new keys, a layer only reads the cache of another.
  const Size keys = op.Has(1) ? op.ShapeOf(1, 3)[1] : q[1];
  op.Require(keys == q[1] || keys == 0, kKeysDiffer, {keys, q[1]});
  op.Require(q[0] == 1 || q[1] <= 1 || q[1] == total, kLaterPrompt, {q[1], q[0]});
  const Size past = op.ShapeOf(3, 4)[2];
  op.Require(total <= past || total == past + keys, kCacheDiffers, {total, past, keys});
}

// The cache grows to the total length, unless it is a buffer that is already long enough.
void InferGroupQueryAttention(OpContext& op) {
  const Shape q = op.ShapeOf(0, 3);
  const Size head_size = GroupedHeadSize(op, q[2]);
  const Size heads = op.Positive("num_heads");
  op.Return({q[0], q[1], heads * head_size});
  CheckGroupedOperands(op, q[0], head_size);
  const bool is_sparse = op.id() == op::kMsSparseAttention;
  const Size total = op.Single(is_sparse ? 7 : 6);
  if (!is_sparse) {
    op.RequireEqual(op.In(5).count(), q[0]);
    // With padded queries the total is only a bound, and a window holds only a part of it.
    const bool is_whole = !op.Has(16) && op.Int("sliding_window_cache") == 0;
    if (is_whole) CheckGroupedLengths(op, q, total);
    if (op.Int("do_rotary") == 1) CheckRotaryTables(op, 7, is_whole ? total : Size(), head_size);
    op.RequireBroadcastsTo(10, {q[0], heads, Size(), Size()});
    op.RequireShape(11, {heads});
  }
  // A quantized cache has a type of its own, and may hold two numbers in a byte.
  const bool is_plain =
      op.String("k_quant_type", "NONE") == "NONE" && op.String("v_quant_type", "NONE") == "NONE";
  const Size stored_size = op.Int("kv_cache_bit_width") == 4 ? Size() : head_size;
  for (const int output : {1, 2}) {
    const int past = output + 2;
    Shape cache = {q[0], op.Positive("kv_num_heads"), total, stored_size};
    if (op.Has(past)) {
      op.RequireShape(past, {cache[0], cache[1], Size(), cache[3]});
      cache[2] = op.ShapeOf(past, 4)[2];
      if (!stored_size.known()) cache[3] = op.ShapeOf(past, 4)[3];
      if (!is_sparse && op.Int("sliding_window_cache") == 0) cache[2] = Max(cache[2], total);
    }
    op.Return(output, cache).dtype = op.In(is_plain && !op.Has(past) ? 0 : past).dtype;
  }
  op.Return(3, {q[0], heads, q[1], total});
}

// The length of its cache is not stated.
void InferDynamicSparseAttention(OpContext& op) {
  const Shape q = op.ShapeOf(0, 3);
  op.Return({q[0], q[1], op.Positive("num_heads") * GroupedHeadSize(op, q[2])});
  for (const int output : {1, 2}) op.Return(output, {q[0], op.Positive("kv_num_heads"), {}, {}});
}

void InferPagedAttention(OpContext& op) {
  const Shape q = op.ShapeOf(0, 2);
  const bool is_latent = op.String("kv_cache_layout") == "LATENT";
  op.Return({q[0], is_latent ? Size() : op.Positive("num_heads") * GroupedHeadSize(op, q[1])});
  op.ReturnLike(3, 1);
  op.ReturnLike(4, 2);
}

void InferPackedAttention(OpContext& op) {
  const Shape x = op.ShapeOf(0, 2);
  op.Return({x[0], ValueWidth(op, x[1])});
}

void InferPackedMultiHeadAttention(OpContext& op) {
  const Shape& q = op.ShapeOfAtLeast(0, 2);
  op.Return({q[0], q.size() == 4 ? q[1] * q[3] : op.ShapeOf(2, 2)[1]});
}

void InferRemovePadding(OpContext& op) {
  const Shape x = op.ShapeOf(0, 3);
  op.Return({op.Fresh("token_count", x[0] * x[1]), x[2]});
  op.Return(1, {x[0], x[1]});
  op.Return(2, {x[0] + 1});
  op.Return(3, {1});
}

void InferRestorePadding(OpContext& op) {
  op.Return(Joined(op.ShapeOf(1, 2), {op.ShapeOf(0, 2)[1]}));
}

void InferRelativePositionBias(OpContext& op) {
  op.Return({1, op.ShapeOf(0, 2)[1], op.Single(1), op.Single(2)});
}

void InferGatedRelativePositionBias(OpContext& op) {
  const Shape tokens = op.Has(6) ? op.ShapeOf(6, 2) : op.ShapeOf(0, 3);
  op.Return({tokens[0], op.Positive("num_heads"), tokens[1], tokens[1]});
}

void InferGemmaRotaryEmbedding(OpContext& op) {
  op.ReturnLike(1, 0);
  op.ReturnLike(3, 1);
}

// The positions are one offset, or one number for each token.
void InferFusedRotaryEmbedding(OpContext& op) {
  op.ReturnLike(0);
  const Shape& x = op.ShapeOfAtLeast(0, 3);
  const Size length = x[x.size() - 2];
  // Several sequences that are packed into one may be longer than the tables.
  CheckRotaryTables(op, 2, op.Int("is_packed_batching") == 0 ? length : Size(), x.back());
  if (op.In(1).rank() == 2) op.RequireShape(1, {x[0], length});
}

void InferRMSNormRotary(OpContext& op) {
  const Shape x = op.ShapeOf(0, 4);
  const Size width = op.Int("input_width") > 0 ? op.Int("input_width") : x[3];
  const Shape tokens = op.Flag("flatten_batch") ? Shape{1, x[0] * x[1]} : Shape{x[0], x[1]};
  op.Return(Joined(tokens, {x[2] * width})).dtype =
      op.Flag("output_fp16") ? ir::DType::kFloat16 : ir::DType::kBFloat16;
}

// The tokens come first. Operands, not attributes, choose the length of the cache.
void InferDecoderAttention(OpContext& op) {
  const Shape q = op.ShapeOf(0, 3);
  const Size heads = op.Positive("num_heads");
  op.Return(q);
  for (const int output : {1, 2}) op.Return(output, {q[1], heads, Size(), q[2] / heads});
}

// The cache is a buffer of a fixed length.
void InferDecoderMaskedSelfAttention(OpContext& op) {
  const Shape x = op.ShapeOf(0, 3);
  op.Return({x[0], x[1], ValueWidth(op, x[2])});
  if (op.Flag("past_present_share_buffer")) op.ReturnLike(4, 1);
}

void InferQOrderedAttention(OpContext& op) {
  const Shape x = op.ShapeOf(0, 3);
  const std::span<const int64_t> widths = op.Ints("qkv_hidden_sizes");
  op.Return({x[0], x[1], widths.size() == 3 ? widths[2] : Size()});
}

constexpr OpRule kFusedAttentionRules[] = {
    {op::kMsAttention, InferFusedAttention},
    {op::kMsQAttention, InferFusedAttention},
    {op::kMsDecoderMaskedMultiHeadAttention, InferMultiHeadAttention},
    {op::kMsMultiHeadAttention, InferMultiHeadAttention},
    {op::kMsGroupQueryAttention, InferGroupQueryAttention},
    {op::kMsSparseAttention, InferGroupQueryAttention},
    {op::kMsPagedAttention, InferPagedAttention},
    {op::kMsPackedAttention, InferPackedAttention},
    {op::kMsPackedMultiHeadAttention, InferPackedMultiHeadAttention},
    {op::kMsRemovePadding, InferRemovePadding},
    {op::kMsRestorePadding, InferRestorePadding},
    {op::kMsRelativePositionBias, InferRelativePositionBias},
    {op::kMsGatedRelativePositionBias, InferGatedRelativePositionBias},
    {op::kMsGemmaRotaryEmbedding, InferGemmaRotaryEmbedding},
    {op::kMsLongformerAttention, InferSameShape},
    {op::kMsMRotaryEmbedding, InferSameShape},
    {op::kMsRotaryEmbedding, InferFusedRotaryEmbedding},
    {op::kMsRMSNormRotary, InferRMSNormRotary},
    {op::kMsDecoderAttention, InferDecoderAttention},
    {op::kMsDecoderMaskedSelfAttention, InferDecoderMaskedSelfAttention},
    {op::kMsDynamicSparseAttention, InferDynamicSparseAttention},
    {op::kMsSparsePagedAttention, InferPagedAttention},
    {op::kMsQOrderedAttention, InferQOrderedAttention},
    {op::kMsQOrderedLongformerAttention, InferSameShape},
};

}  // namespace

std::span<const OpRule> FusedAttentionRules() { return kFusedAttentionRules; }

}  // namespace anfer::analysis
