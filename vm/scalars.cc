#include "vm/scalars.h"

#include <absl/strings/charconv.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "ir/op_table.h"
#include "platform/compiler.h"

namespace anfer::vm {
namespace {

struct ScalarForm {
  ir::OpVersions op;
  ScalarOp scalar_op;
};

// ScalarOpOf adds those that an attribute chooses.
constexpr ScalarForm kScalarForms[] = {
    {op::kAdd, ScalarOp::kAdd},
    {op::kSum, ScalarOp::kAdd},
    {op::kSub, ScalarOp::kSub},
    {op::kMul, ScalarOp::kMul},
    {op::kDiv, ScalarOp::kDiv},
    {{op::kMod, 1, 28}, ScalarOp::kMod},
    {{op::kCast, 1, 28}, ScalarOp::kToFloat},
    {op::kPow, ScalarOp::kPow},
    {op::kMin, ScalarOp::kMin},
    {op::kMax, ScalarOp::kMax},
    {op::kFloorDiv, ScalarOp::kFloorDiv},
    {op::kDivide, ScalarOp::kDivide},
    {op::kBitwiseAnd, ScalarOp::kBitwiseAnd},
    {op::kBitwiseOr, ScalarOp::kBitwiseOr},
    {op::kBitwiseXor, ScalarOp::kBitwiseXor},
    {op::kShiftLeft, ScalarOp::kShiftLeft},
    {op::kShiftRight, ScalarOp::kShiftRight},
    {op::kEqual, ScalarOp::kEqual},
    {op::kLess, ScalarOp::kLess},
    {op::kLessOrEqual, ScalarOp::kLessOrEqual},
    {op::kGreater, ScalarOp::kGreater},
    {op::kGreaterOrEqual, ScalarOp::kGreaterOrEqual},
    {op::kAnd, ScalarOp::kAnd},
    {op::kOr, ScalarOp::kOr},
    {op::kXor, ScalarOp::kXor},
    {op::kNeg, ScalarOp::kNeg},
    {op::kAbs, ScalarOp::kAbs},
    {op::kNot, ScalarOp::kNot},
    {op::kSqrt, ScalarOp::kSqrt},
    {op::kExp, ScalarOp::kExp},
    {op::kLog, ScalarOp::kLog},
    {op::kSin, ScalarOp::kSin},
    {op::kCos, ScalarOp::kCos},
    {op::kTanh, ScalarOp::kTanh},
    {op::kFloor, ScalarOp::kFloor},
};

// Those from kSqrt on.
constexpr double (*kMathFunctions[])(double) = {std::sqrt, std::exp,  std::log,  std::sin,
                                                std::cos,  std::tanh, std::floor};

int64_t Checked(bool has_overflowed, int64_t result) {
  if (has_overflowed) throw KernelError("the integer overflows 64 bits", "overflow");
  return result;
}

template <typename T>
T Divisor(T number) {
  if (number == 0) throw KernelError("division by zero", "division-by-zero");
  return number;
}

int64_t Product(int64_t a, int64_t b) {
  int64_t product = 0;
  const bool has_overflowed = platform::MultiplyOverflows(a, b, &product);
  return Checked(has_overflowed, product);
}

int64_t Power(int64_t base, int64_t exponent) {
  if (exponent < 0) throw KernelError("an integer cannot be raised to a negative power");
  int64_t power = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = Product(power, base);
    if (exponent > 1) base = Product(base, base);
  }
  return power;
}

int64_t Shifted(int64_t a, int64_t places, bool is_left) {
  constexpr int64_t kLastBit = 63;
  if (places < 0) throw KernelError("a shift cannot be negative");
  if (!is_left || a == 0) return a >> std::min(places, kLastBit);
  const int64_t shifted = places > kLastBit ? 0 : a << places;
  return Checked(shifted >> std::min(places, kLastBit) != a, shifted);
}

int64_t OnIntegers(ScalarOp op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool has_overflowed = false;
  switch (op) {
    case ScalarOp::kAdd:
      has_overflowed = platform::AddOverflows(a, b, &result);
      return Checked(has_overflowed, result);
    case ScalarOp::kSub:
      has_overflowed = platform::SubtractOverflows(a, b, &result);
      return Checked(has_overflowed, result);
    case ScalarOp::kMul:
      return Product(a, b);
    case ScalarOp::kDiv:
      return b == -1 ? Product(a, -1) : a / Divisor(b);
    case ScalarOp::kTruncatedMod:
      return b == -1 ? 0 : a % Divisor(b);
    case ScalarOp::kMod:
      result = b == -1 ? 0 : a % Divisor(b);
      return result != 0 && (result < 0) != (b < 0) ? result + b : result;
    case ScalarOp::kPow:
      return Power(a, b);
    case ScalarOp::kMin:
      return std::min(a, b);
    case ScalarOp::kMax:
      return std::max(a, b);
    case ScalarOp::kFloorDiv:
      if (b == -1) return Product(a, -1);
      return a / Divisor(b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case ScalarOp::kBitwiseAnd:
      return a & b;
    case ScalarOp::kBitwiseOr:
      return a | b;
    case ScalarOp::kBitwiseXor:
      return a ^ b;
    case ScalarOp::kShiftLeft:
    case ScalarOp::kShiftRight:
      return Shifted(a, b, op == ScalarOp::kShiftLeft);
    case ScalarOp::kNeg:
      return Product(a, -1);
    default:
      return Product(a, a < 0 ? -1 : 1);
  }
}

double OnFloats(ScalarOp op, double a, double b) {
  switch (op) {
    case ScalarOp::kAdd:
      return a + b;
    case ScalarOp::kSub:
      return a - b;
    case ScalarOp::kMul:
      return a * b;
    case ScalarOp::kDiv:
      return a / Divisor(b);
    case ScalarOp::kTruncatedMod:
      return std::fmod(a, Divisor(b));
    case ScalarOp::kMod: {
      const double rest = std::fmod(a, Divisor(b));
      if (rest == 0) return std::copysign(0.0, b);
      return (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case ScalarOp::kPow:
      return std::pow(a, b);
    case ScalarOp::kMin:
      return std::isnan(b) ? b : std::min(a, b);
    case ScalarOp::kMax:
      return std::isnan(b) ? b : std::max(a, b);
    case ScalarOp::kFloorDiv: {
      const double rest = OnFloats(ScalarOp::kTruncatedMod, a, b);
      const double whole = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
      if (whole == 0) return std::copysign(0.0, a / b);
      return std::floor(whole) + (whole - std::floor(whole) > 0.5 ? 1 : 0);
    }
    case ScalarOp::kNeg:
      return -a;
    case ScalarOp::kAbs:
      return std::fabs(a);
    default:
      throw KernelError("the operator needs integers");
  }
}

template <typename T>
bool Compare(ScalarOp op, T a, T b) {
  switch (op) {
    case ScalarOp::kEqual:
      return a == b;
    case ScalarOp::kLess:
      return a < b;
    case ScalarOp::kLessOrEqual:
      return a <= b;
    case ScalarOp::kGreater:
      return a > b;
    case ScalarOp::kGreaterOrEqual:
      return a >= b;
    case ScalarOp::kAnd:
      return a != 0 && b != 0;
    case ScalarOp::kOr:
      return a != 0 || b != 0;
    case ScalarOp::kXor:
      return (a != 0) != (b != 0);
    default:
      return (a != 0) == (op == ScalarOp::kToBool);
  }
}

}  // namespace

ScalarOp ScalarOpOf(const ir::Primitive& primitive) {
  static const ir::OpTable<ScalarForm> table = {kScalarForms};
  const ScalarForm* form = table.Find(primitive);
  if (form == nullptr) return ScalarOp::kNone;
  if (primitive.id == op::kMod && primitive.Int("fmod") != 0) return ScalarOp::kTruncatedMod;
  if (primitive.id == op::kCast) {
    const auto to = ir::DTypeFromCode(primitive.Int("to"));
    if (to == ir::DType::kBool) return ScalarOp::kToBool;
    if (to == ir::DType::kInt64) return ScalarOp::kToInt;
    return to == ir::DType::kFloat64 ? ScalarOp::kToFloat : ScalarOp::kNone;
  }
  return form->scalar_op;
}

RuntimeValue ApplyScalarOp(ScalarOp op, const RuntimeValue& a, const RuntimeValue& b) {
  constexpr double kIntegerLimit = 0x1p63;
  const bool is_float = a.kind() == RuntimeValue::Kind::kFloat ||
                        (!IsUnary(op) && b.kind() == RuntimeValue::Kind::kFloat);
  if (op >= ScalarOp::kSqrt) {
    return RuntimeValue::Float(
        kMathFunctions[static_cast<int>(op) - static_cast<int>(ScalarOp::kSqrt)](a.real()));
  }
  if (op == ScalarOp::kDivide) return RuntimeValue::Float(a.real() / b.real());
  if (op == ScalarOp::kToFloat) return RuntimeValue::Float(a.real());
  if (op == ScalarOp::kToInt) {
    if (!is_float) return RuntimeValue::Int(a.integer());
    if (std::isnan(a.real())) throw KernelError("NaN cannot be converted to an integer");
    const bool fits = a.real() >= -kIntegerLimit && a.real() < kIntegerLimit;
    return RuntimeValue::Int(Checked(!fits, fits ? static_cast<int64_t>(a.real()) : 0));
  }
  if (op >= ScalarOp::kEqual && op != ScalarOp::kNeg && op != ScalarOp::kAbs) {
    if (!is_float) return RuntimeValue::Bool(Compare(op, a.integer(), b.integer()));
    // Python compares an integer with a float exactly. Rounding the integer can only make a tie.
    if (op > ScalarOp::kGreaterOrEqual || a.kind() == b.kind() || a.real() != b.real())
      return RuntimeValue::Bool(Compare(op, a.real(), b.real()));
    const bool is_left_float = a.kind() == RuntimeValue::Kind::kFloat;
    const int64_t integer = (is_left_float ? b : a).integer();
    const int64_t excess = a.real() < kIntegerLimit ? integer - static_cast<int64_t>(a.real()) : -1;
    return RuntimeValue::Bool(Compare<int64_t>(op, is_left_float ? -excess : excess, 0));
  }
  return is_float ? RuntimeValue::Float(OnFloats(op, a.real(), b.real()))
                  : RuntimeValue::Int(OnIntegers(op, a.integer(), b.integer()));
}

double RoundToDecimals(double number, int64_t decimals) {
  // No float changes beyond these.
  constexpr int64_t kLastPlace = 340;
  if (!std::isfinite(number) || decimals > kLastPlace) return number;
  const double size = std::fabs(number);
  const std::string whole = fmt::format("{:.0f}", std::trunc(size));
  const int64_t kept = std::ssize(whole) + decimals;
  std::string text = "0";
  if (decimals >= 0) {
    text = fmt::format("{:.{}f}", size, decimals);
  } else if (kept > 0) {
    text = fmt::format("{:.{}e}", size, kept - 1);
  } else if (kept == 0) {
    const std::string half = "5" + std::string(whole.size() - 1, '0');
    if (whole > half || (whole == half && size != std::trunc(size)))
      text = fmt::format("1e{}", whole.size());
  }
  double rounded = 0;
  if (absl::from_chars(text.data(), text.data() + text.size(), rounded).ec != std::errc())
    throw KernelError("the rounded number overflows", "overflow");
  return std::copysign(rounded, number);
}

}  // namespace anfer::vm
