// Operators that map each element by itself.

#include <cmath>
#include <numbers>

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

template <typename T, typename Function>
Tensor MapAs(const Tensor& wide, Function function) {
  Tensor result = Tensor::Uninitialized(wide.dtype(), wide.dims());
  const T* in = wide.data<T>();
  T* out = result.mutable_data<T>();
  for (int64_t i = 0, count = wide.count(); i < count; ++i) out[i] = function(in[i]);
  return result;
}

// For functions that are exact on every type.
template <typename Function>
Tensor MapExact(const Tensor& x, Function function) {
  const Tensor wide = Widened(x);
  return Cast(WithWide(wide.dtype(), [&]<typename T>(T) { return MapAs<T>(wide, function); }),
              x.dtype());
}

// For the rest. Working in double keeps a float32 result within one rounding, and needs one loop.
Tensor MapReal(const Tensor& x, absl::FunctionRef<double(double)> function) {
  if (x.dtype() == DType::kFloat32) return MapAs<float>(x, function);
  if (x.dtype() == DType::kFloat64) return MapAs<double>(x, function);
  return Cast(MapAs<double>(Cast(x, DType::kFloat64), function), x.dtype());
}

template <double (*kFunction)(double)>
void Real(const Call& call) {
  call.Give(MapReal(call[0], kFunction));
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double Softsign(double x) { return x / (1 + std::abs(x)); }
double Reciprocal(double x) { return 1 / x; }
double Mish(double x) { return x * std::tanh(Softplus(x)); }
double HardSwish(double x) { return x * Greatest(0.0, Least(1.0, x / 6 + 0.5)); }
double ExactGelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }
double TanhGelu(double x) {
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

// Integers are whole already, and a detour through double would round the large ones.
template <double (*kFunction)(double)>
void Rounding(const Call& call) {
  call.Give(ir::IsFloat(call[0].dtype()) ? MapReal(call[0], kFunction) : call[0]);
}

void Abs(const Call& call) {
  call.Give(MapExact(call[0], []<typename T>(T x) { return x > 0 ? x : Minus(T{0}, x); }));
}

void Neg(const Call& call) {
  call.Give(MapExact(call[0], []<typename T>(T x) { return Times(static_cast<T>(-1), x); }));
}

void Sign(const Call& call) {
  call.Give(MapExact(call[0], []<typename T>(T x) {
    return x > 0 ? T{1} : x < T{0} ? static_cast<T>(-1) : x;
  }));
}

void Relu(const Call& call) {
  call.Give(MapExact(call[0], []<typename T>(T x) { return Greatest(x, T{0}); }));
}

void Not(const Call& call) {
  if (call[0].dtype() != DType::kBool) Fail("needs booleans, and got {}", call[0].TypeText());
  call.Give(MapAs<uint8_t>(call[0], [](uint8_t x) { return x == 0; }));
}

void BitwiseNot(const Call& call) {
  if (!ir::IsInteger(call[0].dtype())) Fail("needs integers, and got {}", call[0].TypeText());
  call.Give(Cast(MapAs<int64_t>(Cast(call[0], DType::kInt64), [](int64_t x) { return ~x; }),
                 call[0].dtype()));
}

void IsNaN(const Call& call) {
  call.Give(
      Cast(MapReal(call[0], [](double x) { return std::isnan(x) ? 1.0 : 0.0; }), DType::kBool));
}

void IsInf(const Call& call) {
  const bool negative = call.Flag("detect_negative", true);
  const bool positive = call.Flag("detect_positive", true);
  const auto detect = [=](double x) {
    return std::isinf(x) && (x < 0 ? negative : positive) ? 1.0 : 0.0;
  };
  call.Give(Cast(MapReal(call[0], detect), DType::kBool));
}

void LeakyRelu(const Call& call) {
  const double alpha = call.Float("alpha", 0.01F);
  call.Give(MapReal(call[0], [=](double x) { return x < 0 ? alpha * x : x; }));
}

void ThresholdedRelu(const Call& call) {
  const double alpha = call.Float("alpha", 1);
  call.Give(MapReal(call[0], [=](double x) { return x > alpha ? x : 0; }));
}

void Elu(const Call& call) {
  const double alpha = call.Float("alpha", 1);
  call.Give(MapReal(call[0], [=](double x) { return x < 0 ? alpha * std::expm1(x) : x; }));
}

void Celu(const Call& call) {
  const double alpha = call.Float("alpha", 1);
  call.Give(MapReal(call[0], [=](double x) { return x < 0 ? alpha * std::expm1(x / alpha) : x; }));
}

void Selu(const Call& call) {
  const double alpha = call.Float("alpha", 1.67326319217681884765625F);
  const double gamma = call.Float("gamma", 1.05070102214813232421875F);
  call.Give(
      MapReal(call[0], [=](double x) { return gamma * (x < 0 ? alpha * std::expm1(x) : x); }));
}

void HardSigmoid(const Call& call) {
  const double alpha = call.Float("alpha", 0.2F);
  const double beta = call.Float("beta", 0.5F);
  call.Give(
      MapReal(call[0], [=](double x) { return Greatest(0.0, Least(1.0, alpha * x + beta)); }));
}

void Shrink(const Call& call) {
  const double bias = call.Float("bias", 0);
  const double limit = call.Float("lambd", 0.5F);
  call.Give(MapReal(call[0], [=](double x) {
    return x < -limit ? x + bias : x > limit ? x - bias : 0;
  }));
}

template <int kDefaultThousandths>
void Swish(const Call& call) {
  const double alpha = call.Float("alpha", kDefaultThousandths / 1000.0F);
  call.Give(MapReal(call[0], [=](double x) { return x * Sigmoid(alpha * x); }));
}

void SwiGLU(const Call& call) {
  CheckSameType(call[0], call[1]);
  if (call[0].dims() != call[1].dims())
    Fail("the shapes of {} and {} differ", call[0].TypeText(), call[1].TypeText());
  const double alpha = call.Float("alpha", 1);
  call.Give(Mul(MapReal(call[0], [=](double x) { return x * Sigmoid(alpha * x); }), call[1]));
}

void Gelu(const Call& call) {
  call.Give(MapReal(call[0], call.String("approximate") == "tanh" ? TanhGelu : ExactGelu));
}

template <double (*kFunction)(double)>
void Biased(const Call& call) {
  call.Give(MapReal(call.Has(1) ? Add(call[0], call[1]) : call[0], kFunction));
}

void Clip(const Call& call) {
  Tensor x = call[0];
  const auto bound = [&](std::string_view name, size_t input) {
    return call.Has(input) ? call[input].Reshaped({}) : ScalarLike(x, call.Float(name, 0));
  };
  if (call.Has(1) || call.HasAttribute("min")) x = Max(x, bound("min", 1));
  if (call.Has(2) || call.HasAttribute("max")) x = Min(x, bound("max", 2));
  call.Give(x);
}

void Dropout(const Call& call) {
  if (call.Has(2) && IntegerOf(call[2]) != 0 && (!call.Has(1) || RealOf(call[1]) != 0)) {
    Fail("training mode is not supported");
  }
  constexpr int kBooleanMask = 10;
  call.Give(call[0]);
  if (call.output_count() < 2) return;
  const DType mask = call.version() < kBooleanMask ? call[0].dtype() : DType::kBool;
  call.Give(Expand(Tensor::OfInteger(1, mask), call[0].dims()), 1);
}

// Runtimes round, rather than cut, on the way to the 2- and 4-bit types.
void RunCast(const Call& call, DType to) {
  if (ir::IsFloat(call[0].dtype()) && ir::BitWidth(to) < 8)
    Fail("casting floats to {} is not supported", ir::LongName(to));
  call.Give(Cast(call[0], to));
}

bool CastsToComputable(const Call& call) {
  const DType to = call.ElementType("to");
  return ir::IsInteger(to) || to == DType::kBool || (ir::IsFloat(to) && ir::BitWidth(to) >= 16);
}

constexpr KernelRow kUnaryKernels[] = {
    {op::kAbs, Abs},
    {op::kAcos, Real<std::acos>},
    {op::kAcosh, Real<std::acosh>},
    {op::kAsin, Real<std::asin>},
    {op::kAsinh, Real<std::asinh>},
    {op::kAtan, Real<std::atan>},
    {op::kAtanh, Real<std::atanh>},
    {op::kBitwiseNot, BitwiseNot},
    {{op::kCast, 1, 28},
     [](const Call& call) { RunCast(call, call.ElementType("to")); },
     CastsToComputable},
    {op::kCastLike, [](const Call& call) { RunCast(call, call[1].dtype()); }},
    {op::kCeil, Rounding<std::ceil>},
    {{op::kCelu, 1, 28}, Celu},
    {op::kClip, Clip},
    {op::kCos, Real<std::cos>},
    {op::kCosh, Real<std::cosh>},
    {op::kDropout, Dropout},
    {op::kElu, Elu},
    {op::kErf, Real<std::erf>},
    {op::kExp, Real<std::exp>},
    {op::kFloor, Rounding<std::floor>},
    {op::kGelu, Gelu},
    {op::kHardSigmoid, HardSigmoid},
    {op::kHardSwish, Real<HardSwish>},
    {op::kIdentity, [](const Call& call) { call.Give(call[0]); }},
    {op::kIsInf, IsInf},
    {op::kIsNaN, IsNaN},
    {op::kLeakyRelu, LeakyRelu},
    {op::kLog, Real<std::log>},
    {op::kMish, Real<Mish>},
    {op::kNeg, Neg},
    {op::kNot, Not},
    {op::kReciprocal, Real<Reciprocal>},
    {op::kRelu, Relu},
    {op::kRound, Rounding<std::nearbyint>},
    {op::kSelu, Selu},
    {op::kShrink, Shrink},
    {op::kSigmoid, Real<Sigmoid>},
    {op::kSign, Sign},
    {op::kSin, Real<std::sin>},
    {op::kSinh, Real<std::sinh>},
    {op::kSoftplus, Real<Softplus>},
    {op::kSoftsign, Real<Softsign>},
    {op::kSqrt, Real<std::sqrt>},
    {{op::kSwiGLU, 28, 28}, SwiGLU},
    {op::kSwish, Swish<1000>},
    {op::kTan, Real<std::tan>},
    {op::kTanh, Real<std::tanh>},
    {op::kThresholdedRelu, ThresholdedRelu},
    {op::kMsBiasGelu, Biased<ExactGelu>},
    {op::kMsFastGelu, Biased<TanhGelu>},
    {op::kMsGelu, Real<ExactGelu>},
    {op::kMsQuickGelu, Swish<1702>},
};

}  // namespace

Tensor Sqrt(const Tensor& x) {
  return MapReal(x, [](double value) { return std::sqrt(value); });
}
Tensor Tanh(const Tensor& x) {
  return MapReal(x, [](double value) { return std::tanh(value); });
}
Tensor Round(const Tensor& x) {
  return MapReal(x, [](double value) { return std::nearbyint(value); });
}

KernelTable UnaryKernels() { return kUnaryKernels; }

}  // namespace anfer::vm::kernels
