// Operators that standardize along axes, then scale and shift.

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

constexpr float kUsualEpsilon = 1e-5F;
constexpr float kFusedEpsilon = 1e-12F;

// Scales by one input and shifts by the next, if it is there. `trailing` axes follow theirs.
Tensor Affine(const Call& call, const Tensor& x, size_t scale, int64_t trailing = 0) {
  const auto operand = [&](size_t input) {
    const Tensor wide = Cast(call[input], x.dtype());
    return Expand(wide.Reshaped(Joined(wide.dims(), Dims(trailing, 1))), x.dims());
  };
  const Tensor scaled = Mul(x, operand(scale));
  return Cast(call.Has(scale + 1) ? Add(scaled, operand(scale + 1)) : scaled, call[scale].dtype());
}

Tensor InverseRoot(const Tensor& variance, double epsilon) {
  return Div(ScalarLike(variance, 1), Sqrt(Add(variance, ScalarLike(variance, epsilon))));
}

void LayerNormalization(const Call& call) {
  const Standardized x = Standardize(call[0], Axis(call.Int("axis", -1), call[0].rank()),
                                     call.Float("epsilon", kUsualEpsilon));
  const DType stash = call.ElementType("stash_type", DType::kFloat32);
  call.Give(Affine(call, x.value, 1));
  call.Give(Cast(x.mean, stash), 1);
  call.Give(Cast(x.inverse_deviation, stash), 2);
}

void RmsNormalization(const Call& call) {
  const Tensor x = Widened(call[0]);
  const Dims axes = AxisRange(Axis(call.Int("axis", -1), x.rank()), x.rank());
  const Tensor factor =
      InverseRoot(ReduceMean(Mul(x, x), axes), call.Float("epsilon", kUsualEpsilon));
  call.Give(Affine(call, Mul(x, factor), 1));
  call.Give(factor, 1);
}

void InstanceNormalization(const Call& call) {
  const Tensor x = Standardize(call.Ranked(0, 2), 2, call.Float("epsilon", kUsualEpsilon)).value;
  call.Give(Affine(call, x, 1, x.rank() - 2));
}

void GroupNormalization(const Call& call) {
  constexpr int kFirstWithScalePerChannel = 21;
  const Dims& dims = call.Ranked(0, 2).dims();
  const int64_t groups = Modest(call.Int("num_groups"), 1, "the number of groups");
  const Tensor grouped =
      call[0].Reshaped({dims[0], groups, dims[1] / groups * Product(dims, 2, call[0].rank())});
  const Tensor x = Standardize(grouped, 2, call.Float("epsilon", kUsualEpsilon)).value;
  call.Give(call.version() < kFirstWithScalePerChannel
                ? Affine(call, x, 1, 1).Reshaped(dims)
                : Affine(call, x.Reshaped(dims), 1, call[0].rank() - 2));
}

void BatchNormalization(const Call& call) {
  const Tensor x = Widened(call.Ranked(0, 1));
  const int64_t trailing = std::max<int64_t>(x.rank() - 1 - call[3].rank(), 0);
  const auto statistic = [&](size_t input) {
    return Cast(call[input], x.dtype()).Reshaped(Joined(call[input].dims(), Dims(trailing, 1)));
  };
  const Tensor standard =
      Mul(Sub(x, statistic(3)), InverseRoot(statistic(4), call.Float("epsilon", kUsualEpsilon)));
  call.Give(Cast(Affine(call, standard, 1, trailing), call[0].dtype()));
}

void SkipLayerNormalization(const Call& call) {
  Tensor sum = Add(call.Ranked(0, 1), call[1]);
  if (call.Has(4)) sum = Add(sum, call[4]);
  const Standardized x = Standardize(sum, sum.rank() - 1, call.Float("epsilon", kFusedEpsilon));
  call.Give(Affine(call, x.value, 2));
  call.Give(x.mean, 1);
  call.Give(x.inverse_deviation, 2);
  call.Give(sum, 3);
}

void EmbedLayerNormalization(const Call& call) {
  const Dims& tokens = call.Ranked(0, 2, 2).dims();
  Tensor sum = Add(Gather(call.Ranked(2, 2, 2), call[0], 0),
                   Gather(call[3], call.Has(8) ? call[8] : Iota(0, tokens[1]), 0));
  if (call.Has(1)) sum = Add(sum, Gather(call[4], call[1], 0));
  call.Give(Affine(call, Standardize(sum, 2, call.Float("epsilon", kFusedEpsilon)).value, 5));
  call.Give(call.Has(7) ? ReduceSum(call.Ranked(7, 2, 2), {1}).Reshaped({tokens[0]})
                        : Tensor::Zeros(DType::kInt32, {tokens[0]}),
            1);
  call.Give(sum, 2);
}

constexpr KernelRow kNormalizationKernels[] = {
    {op::kBatchNormalization, BatchNormalization,
     [](const Call& call) { return call.output_count() == 1 && !call.Flag("training_mode"); }},
    {op::kGroupNormalization, GroupNormalization},
    {op::kInstanceNormalization, InstanceNormalization},
    {op::kLayerNormalization, LayerNormalization},
    {op::kRMSNormalization, RmsNormalization},
    {op::kSimplifiedLayerNormalization, RmsNormalization},
    {op::kMsEmbedLayerNormalization, EmbedLayerNormalization},
    {op::kMsSkipLayerNormalization, SkipLayerNormalization},
};

}  // namespace

Standardized Standardize(const Tensor& x, int64_t first, double epsilon) {
  const Tensor wide = Widened(x);
  const Dims axes = AxisRange(first, x.rank());
  const Tensor mean = ReduceMean(wide, axes);
  const Tensor centred = Sub(wide, mean);
  const Tensor factor = InverseRoot(ReduceMean(Mul(centred, centred), axes), epsilon);
  return {Mul(centred, factor), mean, factor};
}

KernelTable NormalizationKernels() { return kNormalizationKernels; }

}  // namespace anfer::vm::kernels
