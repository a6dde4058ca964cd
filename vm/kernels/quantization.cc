// Linear quantization to integers, and products of quantized matrices.

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

// A scale or zero point, shaped to broadcast over the first input: one for all, one for each index
// along an axis, or one for each block of them.
Tensor Spread(const Call& call, size_t input, DType dtype) {
  if (!call.Has(input)) return Tensor::OfInteger(0, dtype);
  const Tensor values = Cast(call[input], dtype);
  if (values.count() == 1) return values.Reshaped({});
  const Dims& dims = call[0].dims();
  const int64_t axis = Axis(call.Int("axis", 1), call[0].rank());
  const int64_t block = Modest(call.Int("block_size", 0), 0, "the block size");
  if (block == 0) return values.Reshaped(Joined({dims[axis]}, Dims(call[0].rank() - 1 - axis, 1)));
  return Expand(Gather(values, Div(Iota(0, dims[axis]), Tensor::OfInteger(block)), axis), dims);
}

// Rounds, shifts and saturates values that are already divided by their scale.
Tensor Saturated(const Tensor& scaled, const Tensor& zero_point, DType dtype) {
  if (!ir::IsInteger(dtype)) Fail("cannot quantize to {}", ir::LongName(dtype));
  const ir::IntegerLimits limits = ir::LimitsOf(dtype);
  const Tensor shifted = Add(Round(scaled), zero_point);
  return Cast(Min(Max(shifted, Tensor::OfInteger(limits.lowest, scaled.dtype())),
                  Tensor::OfInteger(limits.highest, scaled.dtype())),
              dtype);
}

void QuantizeLinear(const Call& call) {
  const DType dtype =
      call.Has(2) ? call[2].dtype() : call.ElementType("output_dtype", DType::kUInt8);
  const Tensor scaled = Div(Cast(call[0], DType::kFloat32), Spread(call, 1, DType::kFloat32));
  call.Give(Saturated(scaled, Spread(call, 2, DType::kFloat32), dtype));
}

void DequantizeLinear(const Call& call) {
  const Tensor centred = Sub(Cast(call[0], DType::kFloat32), Spread(call, 2, DType::kFloat32));
  call.Give(Cast(Mul(centred, Spread(call, 1, DType::kFloat32)),
                 call.ElementType("output_dtype", call[1].dtype())));
}

void DynamicQuantizeLinear(const Call& call) {
  const Tensor& x = call[0];
  const Dims axes = AxisRange(0, x.rank());
  const Tensor zero = ScalarLike(x, 0);
  const Tensor lowest = Min(ReduceMin(x, axes), zero).Reshaped({});
  const Tensor range = Sub(Max(ReduceMax(x, axes), zero).Reshaped({}), lowest);
  const Tensor scale = RealOf(range) == 0 ? ScalarLike(x, 1) : Div(range, ScalarLike(x, UINT8_MAX));
  const Tensor zero_point = Saturated(Div(Sub(zero, lowest), scale), zero, DType::kUInt8);
  call.Give(Saturated(Div(x, scale), Cast(zero_point, x.dtype()), DType::kUInt8));
  call.Give(scale, 1);
  call.Give(zero_point, 2);
}

void MatMulInteger(const Call& call) {
  const auto centred = [&](size_t input) {
    Tensor x = Cast(call[input], DType::kInt64);
    if (!call.Has(input + 2)) return x;
    Tensor zero_point = Cast(call[input + 2], DType::kInt64);
    // A vector gives one for each row of the left matrix, or for each column of the right.
    if (input == 0 && zero_point.rank() == 1 && x.rank() > 1)
      zero_point = zero_point.Reshaped({zero_point.count(), 1});
    return Sub(x, Expand(zero_point, x.dims()));
  };
  call.Give(Cast(MatMul(centred(0), centred(1)), DType::kInt32));
}

constexpr KernelRow kQuantizationKernels[] = {
    {{op::kDequantizeLinear, 1, 28}, DequantizeLinear},
    {op::kDynamicQuantizeLinear, DynamicQuantizeLinear},
    {op::kMatMulInteger, MatMulInteger},
    {{op::kQuantizeLinear, 1, 28},
     QuantizeLinear,
     [](const Call& call) {
       return call.ElementType("precision", DType::kFloat32) == DType::kFloat32;
     }},
};

}  // namespace

KernelTable QuantizationKernels() { return kQuantizationKernels; }

}  // namespace anfer::vm::kernels
