// Attention and rotary embeddings, composed from simpler operations.

#include <cmath>
#include <limits>

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

// From [batch, sequence, heads*size] to [batch, heads, sequence, size].
Tensor SplitHeads(const Tensor& x, int64_t heads) {
  Modest(heads, 1, "the number of heads");
  return SwapAxes(x.Reshaped({x.dims()[0], x.dims()[1], heads, x.dims()[2] / heads}), 1, 2);
}

Tensor MergeHeads(const Tensor& x) {
  const Dims& d = x.dims();
  return SwapAxes(x, 1, 2).Reshaped({d[0], d[2], d[1] * d[3]});
}

Tensor WithHeads(const Call& call, size_t input, std::string_view heads) {
  const Tensor& x = call.Ranked(input, 3, 4);
  return x.rank() == 4 ? x : SplitHeads(x, call.Int(heads));
}

// Gives each group of query heads its copy of the keys or values.
Tensor RepeatHeads(const Tensor& x, int64_t heads) {
  const Dims& d = x.dims();
  if (d[1] == 0 || heads % d[1] != 0) Fail("{} heads cannot share {}", heads, x.TypeText());
  return Expand(x.Reshaped({d[0], d[1], 1, d[2], d[3]}), {d[0], d[1], heads / d[1], d[2], d[3]})
      .Reshaped({d[0], heads, d[2], d[3]});
}

Tensor Scores(const Tensor& query, const Tensor& key, double scale) {
  const Tensor product = MatMul(query, SwapAxes(key, 2, 3));
  if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(query.dims()[3]));
  return Mul(product, ScalarLike(product, scale));
}

// Keeps the scores of the keys before `ends`, and gives the others this value.
Tensor KeepKeysBefore(const Tensor& scores, const Tensor& ends, double others) {
  const Tensor kept = Less(Iota(0, scores.dims()[3]), Cast(ends, DType::kInt64));
  return Where(Expand(kept, scores.dims()), scores, ScalarLike(scores, others));
}

Tensor Causal(const Tensor& scores, int64_t past, double others) {
  const int64_t queries = scores.dims()[2];
  return KeepKeysBefore(scores, Iota(past + 1, queries).Reshaped({queries, 1}), others);
}

Tensor Masked(const Tensor& scores, const Tensor& mask) {
  const Tensor never = ScalarLike(scores, kMinusInfinity);
  Tensor bias = mask.dtype() == DType::kBool ? Where(mask, ScalarLike(scores, 0), never)
                                             : Cast(mask, scores.dtype());
  // A mask may stop short of the last keys.
  Dims missing = bias.dims();
  missing.back() = scores.dims()[3] - missing.back();
  if (missing.back() > 0) bias = Concat(bias, Expand(never, missing), -1);
  return Add(scores, Expand(bias, scores.dims()));
}

// Hides the keys that are too far from a query's own position. A negative reach has no end.
Tensor Windowed(const Call& call, Tensor scores, int64_t past) {
  const int64_t queries = scores.dims()[2];
  const int64_t left = call.Int("left_window_size", -1);
  const int64_t right = call.Int("right_window_size", -1);
  if (left < 0 && right < 0) return scores;
  const Tensor first =
      call.Has(6) ? Sub(call[6].Reshaped({call[6].count(), 1, 1, 1}), Tensor::OfInteger(queries))
                  : Tensor::OfInteger(past);
  const Tensor own = Add(first, Iota(0, queries).Reshaped({queries, 1}));
  const Tensor keys = Iota(0, scores.dims()[3]);
  const auto hide_beyond = [&](int64_t reach, const Tensor& distance) {
    if (reach < 0) return;
    scores = Where(Expand(Less(Tensor::OfInteger(reach), distance), scores.dims()),
                   ScalarLike(scores, kMinusInfinity), scores);
  };
  hide_beyond(left, Sub(own, keys));
  hide_beyond(right, Sub(keys, own));
  return scores;
}

void Attention(const Call& call) {
  const Tensor query = Widened(WithHeads(call, 0, "q_num_heads"));
  Tensor key = WithHeads(call, 1, "kv_num_heads");
  Tensor value = WithHeads(call, 2, "kv_num_heads");
  const int64_t past = call.Has(4) ? call.Ranked(4, 4, 4).dims()[2] : 0;
  if (call.Has(4)) key = Concat(call[4], key, 2);
  if (call.Has(5)) value = Concat(call[5], value, 2);
  call.Give(key, 1);
  call.Give(value, 2);

  const int64_t heads = query.dims()[1];
  Tensor stages[4];
  Tensor scores = stages[0] =
      Scores(query, RepeatHeads(Cast(key, query.dtype()), heads), call.Float("scale", 0));
  if (const double cap = call.Float("softcap", 0); cap > 0) {
    scores = Mul(Tanh(Div(scores, ScalarLike(scores, cap))), ScalarLike(scores, cap));
  }
  stages[1] = scores;
  if (call.Has(3)) scores = Masked(scores, call.Ranked(3, 1, 4));
  if (call.Has(6)) {
    // The queries are the last of the keys that are no padding.
    const int64_t queries = scores.dims()[2];
    Tensor ends = call[6].Reshaped({call[6].count(), 1, 1, 1});
    if (call.Flag("is_causal")) ends = Add(ends, Iota(1 - queries, queries).Reshaped({queries, 1}));
    scores = KeepKeysBefore(scores, ends, kMinusInfinity);
  } else if (call.Flag("is_causal")) {
    scores = Causal(scores, past, kMinusInfinity);
  }
  stages[2] = scores = Windowed(call, scores, past);
  // A query that may see no key gets zeros.
  stages[3] = Where(Less(ScalarLike(scores, kMinusInfinity), ReduceMax(scores, {3})),
                    Softmax(scores, 3), ScalarLike(scores, 0));

  const Tensor result = MatMul(stages[3], RepeatHeads(Cast(value, query.dtype()), heads));
  call.Give(Cast(call[0].rank() == 3 ? MergeHeads(result) : result, call[0].dtype()));
  if (call.output_count() > 3) {
    call.Give(Cast(stages[Index(call.Int("qk_matmul_output_mode", 0), 4)], call[0].dtype()), 3);
  }
}

// ONNX Runtime's form, which projects one input to the queries, keys and values.
void FusedAttention(const Call& call) {
  Tensor projected = MatMul(call.Ranked(0, 3, 3), call.Ranked(1, 2, 2));
  if (call.Has(2)) projected = Add(projected, call.Ranked(2, 1, 1));
  const Dims widths = call.Ints("qkv_hidden_sizes").value_or(Dims(3, projected.dims()[2] / 3));
  if (widths.size() != 3) Fail("'qkv_hidden_sizes' needs three sizes");
  Tensor parts[3];
  for (int64_t i = 0, start = 0; i < 3; start += widths[i++]) {
    parts[i] = SplitHeads(Slice(projected, 2, start, widths[i]), call.Int("num_heads"));
  }
  const int64_t past = call.Has(4) ? call.Ranked(4, 5, 5).dims()[3] : 0;
  for (int64_t i = 0; i < 2 && call.Has(4); ++i) {
    parts[i + 1] = Concat(Gather(call[4], Tensor::OfInteger(i), 0), parts[i + 1], 2);
  }
  if (call.output_count() > 1) {
    call.Give(Concat(parts[1], parts[2], 0).Reshaped(Joined({2}, parts[1].dims())), 1);
  }

  Tensor scores = Scores(parts[0], parts[1], call.Float("scale", 0));
  if (call.Has(5)) scores = Add(scores, Expand(call[5], scores.dims()));
  if (call.Has(3)) {
    const int64_t batch = scores.dims()[0];
    const Tensor& mask = call.Ranked(3, 1, 3);
    const Tensor seen =
        mask.rank() == 1
            ? Less(Iota(0, scores.dims()[3]), Cast(mask, DType::kInt64).Reshaped({batch, 1, 1, 1}))
            : Cast(mask, DType::kBool)
                  .Reshaped({batch, 1, mask.rank() == 3 ? mask.dims()[1] : 1, mask.dims().back()});
    const Tensor filtered =
        Add(scores, ScalarLike(scores, call.Float("mask_filter_value", -10000)));
    scores = Where(Expand(seen, scores.dims()), scores, filtered);
  }
  if (call.Flag("unidirectional"))
    scores = Causal(scores, past, std::numeric_limits<float>::lowest());
  call.Give(MergeHeads(MatMul(Softmax(scores, 3), parts[2])));
}

void RotaryEmbedding(const Call& call) {
  const Tensor x = WithHeads(call, 0, "num_heads");
  const int64_t size = x.dims()[3];
  const int64_t given = call.Int("rotary_embedding_dim", 0);
  const int64_t rotated = given == 0 ? size : given;
  const int64_t half = rotated / 2;
  const auto angles = [&](size_t input) {
    const Tensor table = call.Has(3) ? Gather(call.Ranked(input, 2, 2), call.Ranked(3, 2, 2), 0)
                                     : call.Ranked(input, 3, 3);
    return Slice(table, 2, 0, half).Reshaped({table.dims()[0], 1, table.dims()[1], half});
  };
  // The two parts of each pair lie along one axis, next to each other or half a head apart.
  const Dims front = Part(x.dims(), 0, 3);
  const int64_t pair_axis = call.Flag("interleaved") ? 4 : 3;
  const Tensor pairs = Slice(x, 3, 0, rotated)
                           .Reshaped(Joined(front, pair_axis == 4 ? Dims{half, 2} : Dims{2, half}));
  const Tensor real = Slice(pairs, pair_axis, 0, 1);
  const Tensor imaginary = Slice(pairs, pair_axis, 1, 1);
  const Tensor cos = Expand(angles(1), Joined(front, {half})).Reshaped(real.dims());
  const Tensor sin = Expand(angles(2), Joined(front, {half})).Reshaped(real.dims());
  const Tensor turned = Concat(Sub(Mul(cos, real), Mul(sin, imaginary)),
                               Add(Mul(sin, real), Mul(cos, imaginary)), pair_axis);
  const Tensor result =
      Concat(turned.Reshaped(Joined(front, {rotated})), Slice(x, 3, rotated, size - rotated), 3);
  call.Give(call[0].rank() == 3 ? MergeHeads(result) : result);
}

constexpr KernelRow kAttentionKernels[] = {
    {op::kAttention, Attention},
    {op::kRotaryEmbedding, RotaryEmbedding},
    {op::kMsAttention, FusedAttention,
     [](const Call& call) {
       return !call.Flag("do_rotary") && !call.Flag("past_present_share_buffer");
     }},
};

}  // namespace

KernelTable AttentionKernels() { return kAttentionKernels; }

}  // namespace anfer::vm::kernels
