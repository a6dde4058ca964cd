// Operators that make their elements from positions, attributes or chance.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "platform/compiler.h"
#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

void Constant(const Call& call) {
  if (const auto* value = call.Find<ir::TensorLiteral>("value"))
    return call.Give(Tensor::Copy(*value));
  if (const std::optional<Dims> values = call.Ints("value_ints"))
    return call.Give(Tensor::OfIntegers(*values));
  if (const auto* values = call.Find<std::vector<float>>("value_floats")) {
    Tensor result = Tensor::Uninitialized(DType::kFloat32, {std::ssize(*values)});
    std::copy(values->begin(), values->end(), result.mutable_data<float>());
    return call.Give(result);
  }
  call.Give(call.HasAttribute("value_float")
                ? Tensor::OfReal(call.Float("value_float", 0), DType::kFloat32)
                : Tensor::OfInteger(call.Int("value_int")));
}

void ConstantOfShape(const Call& call) {
  const auto* value = call.Find<ir::TensorLiteral>("value");
  const Tensor fill =
      value != nullptr ? Tensor::Copy(*value).Reshaped({}) : Tensor::Zeros(DType::kFloat32, {});
  call.Give(Expand(fill, IntegersOf(call[0])));
}

int64_t RangeLength(const Call& call) {
  if (RealOf(call[2]) == 0) Fail("the step is 0");
  if (ir::IsFloat(call[0].dtype())) {
    const double length = std::ceil((RealOf(call[1]) - RealOf(call[0])) / RealOf(call[2]));
    if (!(length < 0x1p62)) Fail("the range has no end");
    return static_cast<int64_t>(std::max(length, 0.0));
  }
  const platform::Int128 step = IntegerOf(call[2]);
  const platform::Int128 span = platform::Int128{IntegerOf(call[1])} - IntegerOf(call[0]);
  return static_cast<int64_t>(
      std::clamp<platform::Int128>((span + step + (step > 0 ? -1 : 1)) / step, 0, INT64_MAX));
}

void Range(const Call& call) {
  CheckSameType(call[0], call[1]);
  CheckSameType(call[0], call[2]);
  const DType wide = ir::IsFloat(call[0].dtype()) ? DType::kFloat64 : DType::kInt64;
  const Tensor steps =
      Mul(Cast(Iota(0, RangeLength(call)), wide), Cast(call[2], wide).Reshaped({}));
  call.Give(Cast(Add(Cast(call[0], wide).Reshaped({}), steps), call[0].dtype()));
}

// For the last two axes, each element's column less its row.
Tensor Diagonals(const Tensor& x) {
  const int64_t rows = x.dims()[x.rank() - 2];
  return Sub(Iota(0, x.dims().back()), Iota(0, rows).Reshaped({rows, 1}));
}

void EyeLike(const Call& call) {
  const Tensor distance = Sub(Diagonals(call.Ranked(0, 2, 2)), Tensor::OfInteger(call.Int("k", 0)));
  const DType dtype = call.ElementType("dtype", call[0].dtype());
  call.Give(Where(Cast(distance, DType::kBool), Tensor::OfInteger(0, dtype),
                  Tensor::OfInteger(1, dtype)));
}

void Trilu(const Call& call) {
  Tensor result = Tensor::Copy(call.Ranked(0, 2).literal());
  const int64_t rows = result.dims()[result.rank() - 2];
  const int64_t columns = result.dims().back();
  const int64_t k = std::clamp<int64_t>(call.Has(1) ? IntegerOf(call[1]) : 0, -rows - 1, columns);
  const int64_t width = WidthOf(result);
  const bool is_upper = call.Flag("upper", true);
  for (int64_t row = 0; row * columns < result.count(); ++row) {
    const int64_t edge = std::clamp<int64_t>(row % rows + k + (is_upper ? 0 : 1), 0, columns);
    std::fill_n(result.mutable_data() + (row * columns + (is_upper ? 0 : edge)) * width,
                (is_upper ? edge : columns - edge) * width, std::byte{0});
  }
  call.Give(result);
}

void OneHot(const Call& call) {
  const int64_t rank = call[0].rank();
  const int64_t axis = Axis(call.Int("axis", -1), rank + 1);
  const int64_t depth = Modest(IntegerOf(call[1]), 1, "the depth");
  Dims dims = call[0].dims();
  dims.insert(dims.begin() + axis, 1);
  Tensor indices = Cast(call[0], DType::kInt64).Reshaped(dims);
  indices =
      Where(Less(indices, Tensor::OfInteger(0)), Add(indices, Tensor::OfInteger(depth)), indices);
  const Tensor classes = Iota(0, depth).Reshaped(Joined({depth}, Dims(rank - axis, 1)));
  const Tensor values = call[2].Reshaped({2});
  call.Give(Where(Cast(Sub(indices, classes), DType::kBool), Slice(values, 0, 0, 1),
                  Slice(values, 0, 1, 1)));
}

template <bool kNormal, bool kLike>
void Random(const Call& call) {
  std::mt19937_64 bits(call.HasAttribute("seed") ? std::bit_cast<uint32_t>(call.Float("seed", 0))
                                                 : std::random_device()());
  const double shift = kNormal ? call.Float("mean", 0) : call.Float("low", 0);
  const double scale = kNormal ? call.Float("scale", 1) : call.Float("high", 1) - shift;
  Tensor result = Tensor::Uninitialized(
      DType::kFloat64, kLike ? call[0].dims() : call.Ints("shape").value_or(Dims()));
  std::conditional_t<kNormal, std::normal_distribution<>, std::uniform_real_distribution<>> draw;
  std::generate_n(result.mutable_data<double>(), result.count(),
                  [&] { return shift + scale * draw(bits); });
  call.Give(Cast(result, call.ElementType("dtype", kLike ? call[0].dtype() : DType::kFloat32)));
}

constexpr KernelRow kGeneratorKernels[] = {
    {op::kConstant, Constant},
    {op::kConstantOfShape, ConstantOfShape},
    {op::kEyeLike, EyeLike},
    {{op::kOneHot, 1, 28}, OneHot},
    {op::kRandomNormal, Random<true, false>},
    {op::kRandomNormalLike, Random<true, true>},
    {op::kRandomUniform, Random<false, false>},
    {op::kRandomUniformLike, Random<false, true>},
    {op::kRange, Range},
    {op::kTrilu, Trilu},
};

}  // namespace

Tensor Iota(int64_t start, int64_t count) {
  Tensor result = Tensor::Uninitialized(DType::kInt64, {count});
  std::iota(result.mutable_data<int64_t>(), result.mutable_data<int64_t>() + count, start);
  return result;
}

KernelTable GeneratorKernels() { return kGeneratorKernels; }

}  // namespace anfer::vm::kernels
