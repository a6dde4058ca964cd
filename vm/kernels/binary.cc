// Operators that combine the elements of broadcast operands.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

// Fills one run of the result.
using Loop = void (*)(const void* a, const void* b, void* out, const Stretch& run);

template <typename T, typename Function>
void LoopOf(const void* first, const void* second, void* result, const Stretch& run) {
  using Out =
      std::conditional_t<std::is_same_v<std::invoke_result_t<Function, T, T>, bool>, uint8_t, T>;
  const T* a = static_cast<const T*>(first) + run.start[0];
  const T* b = static_cast<const T*>(second) + run.start[1];
  Out* out = static_cast<Out*>(result) + run.position;
  const auto [a_step, b_step] = run.step;
  for (int64_t i = 0, length = run.length; i < length; ++i) {
    out[i] = Function{}(a[i * a_step], b[i * b_step]);
  }
}

Tensor Zip(const Tensor& a, const Tensor& b, DType dtype, Loop loop) {
  const Dims& longer = a.rank() == 0 ? b.dims() : a.dims();
  const bool alike = a.rank() == 0 || b.rank() == 0 || a.dims() == b.dims();
  Tensor result = Tensor::Uninitialized(dtype, alike ? longer : BroadcastDims(a.dims(), b.dims()));
  const auto fill = [&](const Stretch& run) {
    loop(a.data(), b.data(), result.mutable_data(), run);
  };
  if (alike) {
    fill({0, result.count(), {0, 0}, {a.rank() == 0 ? 0 : 1, b.rank() == 0 ? 0 : 1}});
  } else {
    Walk(result.dims(), BroadcastStrides(a.dims(), result.dims()),
         BroadcastStrides(b.dims(), result.dims()), fill);
  }
  return result;
}

Tensor ZipWide(const Tensor& a, const Tensor& b, bool compares, Loop loop) {
  CheckSameType(a, b);
  if (WideType(a.dtype()) == a.dtype()) return Zip(a, b, compares ? DType::kBool : a.dtype(), loop);
  const Tensor result =
      Zip(Widened(a), Widened(b), compares ? DType::kBool : WideType(a.dtype()), loop);
  return compares ? result : Cast(result, a.dtype());
}

template <typename Function>
Tensor Combine(const Tensor& a, const Tensor& b) {
  return ZipWide(
      a, b, std::is_same_v<std::invoke_result_t<Function, float, float>, bool>,
      WithWide(WideType(a.dtype()), []<typename T>(T) -> Loop { return LoopOf<T, Function>; }));
}

template <typename Function>
Tensor CombineBits(const Tensor& a, const Tensor& b) {
  if (ir::IsFloat(a.dtype())) Fail("needs integers or booleans, and got {}", a.TypeText());
  return ZipWide(a, b, false, LoopOf<uint64_t, Function>);
}

template <typename T>
void CheckDivisor(T divisor) {
  if (divisor == 0) FailWith("integer division by zero", "division-by-zero");
}

using Sum = decltype([](auto a, auto b) { return Plus(a, b); });
using Difference = decltype([](auto a, auto b) { return Minus(a, b); });
using Multiple = decltype([](auto a, auto b) { return Times(a, b); });
using Smaller = decltype([](auto a, auto b) { return Least(a, b); });
using Larger = decltype([](auto a, auto b) { return Greatest(a, b); });
using Leaky = decltype([]<typename T>(T x, T slope) { return x < T{0} ? Times(x, slope) : x; });
using ShiftedLeft = decltype([](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; });
using ShiftedRight = decltype([](uint64_t a, uint64_t b) { return b < 64 ? a >> b : 0; });
using SignedShiftedRight = decltype([](uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(static_cast<int64_t>(a) >> std::min<uint64_t>(b, 63));
});

struct Quotient {
  template <typename T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) CheckDivisor(b);
    // The least integer has no opposite.
    if constexpr (std::is_same_v<T, int64_t>) return b == -1 ? Times(a, b) : a / b;
    return a / b;
  }
};

// With the sign of the dividend, as in C.
struct Remainder {
  template <typename T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return Minus(a, Times(Quotient{}(a, b), b));
    } else {
      return std::fmod(a, b);
    }
  }
};

// With the sign of the divisor, as in Python.
struct Modulo {
  template <typename T>
  T operator()(T a, T b) const {
    const T remainder = Remainder{}(a, b);
    if constexpr (std::is_floating_point_v<T>) {
      if (remainder == 0) return std::copysign(T{0}, b);
    }
    return remainder != 0 && (remainder > 0) != (b > 0) ? remainder + b : remainder;
  }
};

struct Power {
  template <typename T>
  T operator()(T base, T exponent) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::pow(base, exponent);
    } else {
      if (exponent < T{0}) return Quotient{}(T{1}, base) * (exponent % 2 == 0 ? base : 1);
      T result = 1;
      for (; exponent > 0; exponent /= 2, base = Times(base, base)) {
        if (exponent % 2 != 0) result = Times(result, base);
      }
      return result;
    }
  }
};

// Before version 7, the second operand may be aligned at an axis instead of at the end.
Tensor SecondOperand(const Call& call) {
  if (!call.HasAttribute("axis") || !call.Flag("broadcast")) return call[1];
  const int64_t after = call[0].rank() - Axis(call.Int("axis"), call[0].rank()) - call[1].rank();
  return call[1].Reshaped(Joined(call[1].dims(), Dims(std::max<int64_t>(after, 0), 1)));
}

template <Tensor (*kOperation)(const Tensor&, const Tensor&)>
void Binary(const Call& call) {
  constexpr int kFirstWithoutAxis = 7;
  const bool is_old = call.version() < kFirstWithoutAxis;
  call.Give(is_old ? kOperation(call[0], SecondOperand(call)) : kOperation(call[0], call[1]));
}

Tensor FoldOperands(const Call& call, Tensor (*operation)(const Tensor&, const Tensor&)) {
  Tensor result = call[0];
  for (size_t i = 1; i < call.input_count(); ++i) result = operation(result, call[i]);
  return result;
}

template <Tensor (*kOperation)(const Tensor&, const Tensor&)>
void Variadic(const Call& call) {
  call.Give(FoldOperands(call, kOperation));
}

void Mean(const Call& call) {
  call.Give(
      Div(FoldOperands(call, Add), ScalarLike(call[0], static_cast<double>(call.input_count()))));
}

void Mod(const Call& call) {
  call.Give((call.Flag("fmod") ? Combine<Remainder> : Combine<Modulo>)(call[0], call[1]));
}

Tensor Pow(const Tensor& base, const Tensor& exponent) {
  const bool by_real = !ir::IsFloat(base.dtype()) && ir::IsFloat(exponent.dtype());
  const DType wide = by_real ? DType::kFloat64 : WideType(base.dtype());
  return Cast(Combine<Power>(Cast(base, wide), Cast(exponent, wide)), base.dtype());
}

void PRelu(const Call& call) {
  constexpr int kFirstWithBroadcast = 7;
  const bool by_channel =
      call.version() < kFirstWithBroadcast && call[1].rank() == 1 && call[0].rank() > 2;
  const Dims dims = Joined(call[1].dims(), Dims(by_channel ? call[0].rank() - 2 : 0, 1));
  call.Give(Combine<Leaky>(call[0], call[1].Reshaped(dims)));
}

void BitShift(const Call& call) {
  if (call.String("direction") == "LEFT")
    return call.Give(CombineBits<ShiftedLeft>(call[0], call[1]));
  const bool is_signed = ir::IsSignedInteger(call[0].dtype());
  call.Give(
      (is_signed ? CombineBits<SignedShiftedRight> : CombineBits<ShiftedRight>)(call[0], call[1]));
}

constexpr KernelRow kBinaryKernels[] = {
    {op::kAdd, Binary<Add>},
    {op::kAnd, Binary<CombineBits<std::bit_and<>>>},
    {{op::kBitShift, 1, 28}, BitShift},
    {op::kBitwiseAnd, Binary<CombineBits<std::bit_and<>>>},
    {op::kBitwiseOr, Binary<CombineBits<std::bit_or<>>>},
    {op::kBitwiseXor, Binary<CombineBits<std::bit_xor<>>>},
    {op::kDiv, Binary<Div>},
    {op::kEqual, Binary<Combine<std::equal_to<>>>},
    {op::kGreater, Binary<Combine<std::greater<>>>},
    {op::kGreaterOrEqual, Binary<Combine<std::greater_equal<>>>},
    {op::kLess, Binary<Less>},
    {op::kLessOrEqual, Binary<Combine<std::less_equal<>>>},
    {op::kMax, Variadic<Max>},
    {op::kMean, Mean},
    {op::kMin, Variadic<Min>},
    {{op::kMod, 1, 28}, Mod},
    {op::kMul, Binary<Mul>},
    {op::kOr, Binary<CombineBits<std::bit_or<>>>},
    {op::kPRelu, PRelu},
    {op::kPow, Binary<Pow>},
    {op::kSub, Binary<Sub>},
    {op::kSum, Variadic<Add>},
    {op::kWhere, [](const Call& call) { call.Give(Where(call[0], call[1], call[2])); }},
    {op::kXor, Binary<CombineBits<std::bit_xor<>>>},
};

}  // namespace

Tensor Add(const Tensor& a, const Tensor& b) { return Combine<Sum>(a, b); }
Tensor Sub(const Tensor& a, const Tensor& b) { return Combine<Difference>(a, b); }
Tensor Mul(const Tensor& a, const Tensor& b) { return Combine<Multiple>(a, b); }
Tensor Div(const Tensor& a, const Tensor& b) { return Combine<Quotient>(a, b); }
Tensor Min(const Tensor& a, const Tensor& b) { return Combine<Smaller>(a, b); }
Tensor Max(const Tensor& a, const Tensor& b) { return Combine<Larger>(a, b); }
Tensor Less(const Tensor& a, const Tensor& b) { return Combine<std::less<>>(a, b); }

Tensor Where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  if (condition.dtype() != DType::kBool) Fail("the condition is {}", condition.TypeText());
  CheckSameType(a, b);
  const Dims dims = BroadcastDims(condition.dims(), BroadcastDims(a.dims(), b.dims()));
  Tensor result = Strided(b, dims, BroadcastStrides(b.dims(), dims));
  const int64_t width = WidthOf(a);
  Walk(dims, BroadcastStrides(condition.dims(), dims), BroadcastStrides(a.dims(), dims),
       [&](const Stretch& run) {
         for (int64_t i = 0; i < run.length; ++i) {
           if (condition.data<uint8_t>()[run.start[0] + i * run.step[0]] == 0) continue;
           std::memcpy(result.mutable_data() + (run.position + i) * width,
                       a.data() + (run.start[1] + i * run.step[1]) * width, width);
         }
       });
  return result;
}

KernelTable BinaryKernels() { return kBinaryKernels; }

}  // namespace anfer::vm::kernels
