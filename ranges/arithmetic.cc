// Elementwise arithmetic, comparisons, choices and casts.

#include <cfloat>

#include "ranges/arithmetic.h"

namespace anfer::ranges {
namespace {

using Binary = std::function<Interval(Interval, Interval)>;

// An operand's boxes, as an operator that computes in this format sees them.
Boxes OperandIn(const Step& step, size_t operand, const Port& like) {
  const Port& port = step.port(operand);
  // Before opset 7, this attribute aligns the operands otherwise.
  Boxes boxes = step.op.attributes.contains("axis") ? port.bounds.hull() : port.bounds.boxes();
  if (port.dtype == like.dtype) return boxes;
  return boxes.Map([&](Interval cell) { return like.format.Round(cell); });
}

Boxes OperandIn(const Step& step, size_t operand) {
  return OperandIn(step, operand, step.result());
}

Boxes Combined(const Step& step, const Binary& exact) {
  const Format& format = step.format();
  Boxes result = OperandIn(step, 0);
  for (size_t at = 1; at < step.inputs.size(); ++at) {
    result = Boxes::Zip(result, OperandIn(step, at),
                        [&](Interval a, Interval b) { return format.Round(exact(a, b)); });
  }
  return result;
}

bool HasInfinity(const Step& step, size_t operand) {
  return !OperandIn(step, operand).hull().is_finite();
}

// A sum is NaN only of infinities of both signs, and then its bounds have both.
Bounds WithNanOfSum(const Step& step, Boxes sum) {
  const bool may_be_nan = step.MayHaveNan() || sum.hull() == Interval();
  return {std::move(sum), may_be_nan};
}

const Ball* BallOf(const Step& step, size_t operand) {
  const Port& port = step.port(operand);
  return port.bounds.ball && port.dtype == step.result().dtype && step.KeepsRowsOf(operand)
             ? &*port.bounds.ball
             : nullptr;
}

// The sum of a row whose elements are then rounded, or lost to underflow.
Interval RoundedRowSum(Step& step, Interval exact) {
  const Format& format = step.format();
  const double lost = step.MostTerms(ValuesOf(step.result().size(-1))) * format.least_normal;
  return Clamp(Inflate(exact, 4 * format.unit, lost), {0, kInfinity});
}

void AddOrSubtract(Step& step, bool subtracts) {
  Bounds sum = WithNanOfSum(
      step, Combined(step, [&](Interval a, Interval b) { return subtracts ? a - b : a + b; }));
  for (const size_t at : {0, 1}) {
    const Ball* ball = step.inputs.size() == 2 ? BallOf(step, at) : nullptr;
    if (ball == nullptr || (at == 1 && subtracts) || !sum.hull().is_finite()) continue;
    const Boxes other = OperandIn(step, 1 - at);
    sum.ball =
        Shifted(*ball, subtracts ? other.Map([](Interval x) { return -x; }) : other, step.format());
    break;
  }
  step.Give(std::move(sum));
}

void SumOfOperands(Step& step) {
  const Format& format = step.format();
  const double count = static_cast<double>(step.inputs.size());
  // The operands may be added in any order, in their own type.
  const double error = std::expm1(2 * count * format.unit);
  Boxes sum = Interval::Point(0);
  double magnitude = 0;
  for (size_t at = 0; at < step.inputs.size(); ++at) {
    sum = Boxes::Zip(sum, OperandIn(step, at),
                     [&](Interval a, Interval b) { return a + Inflate(b, error); });
    magnitude += step[at].hull().largest() * (1 + error);
  }
  if (!(magnitude <= format.finite.high)) return;
  const Interval share = Interval::Point(step.op.name == "Mean" ? 1 / count : 1);
  step.Give({sum.Map([&](Interval x) { return format.Round(x * share); }), step.MayHaveNan()});
}

void Multiply(Step& step) {
  const Format& format = step.format();
  if (step[0].number != kNoValueNumber && step[0].number == step[1].number) {
    return step.Give({step[0].boxes().Map([&](Interval x) { return format.Round(Square(x)); }),
                      step.MayHaveNan()});
  }
  Bounds product(Combined(step, [](Interval a, Interval b) { return a * b; }), step.MayHaveNan());
  for (const size_t at : {0, 1}) {
    const Boxes other = OperandIn(step, 1 - at);
    if (step[at].hull().Contains(0) && !other.hull().is_finite()) product.has_own_nan = true;
    if (!product.hull().is_finite()) continue;
    if (const Ball* ball = BallOf(step, at)) product.ball = Scaled(*ball, other, format);
    if (step[at].row_sum && other.hull().low >= 0 && step.KeepsRowsOf(at)) {
      product.row_sum = RoundedRowSum(step, *step[at].row_sum * other.hull());
    }
  }
  step.Give(std::move(product));
}

// A division by zero fails.
Interval IntegerQuotient(Interval a, Interval b, double (*round)(double)) {
  Interval quotient = kNoNumber;
  if (b.high >= 1) quotient = a / Clamp(b, {1, kInfinity});
  if (b.low <= -1) quotient = Join(quotient, a / Clamp(b, {-kInfinity, -1}));
  // Beyond this, the rounding of doubles may cross an integer.
  if (a.largest() > 0x1p50) quotient = Inflate(quotient, 4 * DBL_EPSILON);
  return {round(quotient.low), round(quotient.high)};
}

void Divide(Step& step) {
  const Format& format = step.format();
  if (format.is_integer()) {
    return step.Give(
        {Combined(step, [](Interval a, Interval b) { return IntegerQuotient(a, b, std::trunc); }),
         false});
  }
  // A runtime may multiply by the reciprocal.
  Bounds quotient(Combined(step, [&](Interval a, Interval b) { return Inflate(a / b, 0x1p-21); }),
                  step.MayHaveNan() || (HasInfinity(step, 0) && HasInfinity(step, 1)) ||
                      (step[0].hull().Contains(0) && OperandIn(step, 1).hull().Contains(0)));
  if (const Ball* ball = BallOf(step, 0); ball != nullptr && quotient.hull().is_finite()) {
    const auto invert = [](Interval x) { return Inflate(Interval::Point(1) / x, 0x1p-21); };
    quotient.ball = Scaled(*ball, OperandIn(step, 1).Map(invert), format);
  }
  step.Give(std::move(quotient));
}

void FloorDivide(Step& step) {
  if (!step.format().is_integer()) return;
  step.Give(
      {Combined(step, [](Interval a, Interval b) { return IntegerQuotient(a, b, std::floor); }),
       false});
}

void Modulo(Step& step) {
  const bool follows_dividend = step.Int("fmod", 0) != 0;
  const double gap = step.format().is_integer() ? 1 : 0;
  const auto remainder = [&](Interval a, Interval b) {
    const double most = std::max(b.largest() - gap, 0.0);
    if (follows_dividend) return Clamp(Join(a, Interval::Point(0)), Interval::Around(most));
    if (a.low >= 0 && b.low >= 0) return Interval{0, std::min(a.high, most)};
    return Interval{b.low < 0 ? -most : 0, b.high > 0 ? most : 0};
  };
  step.Give({Combined(step, remainder),
             step.MayHaveNan() || HasInfinity(step, 0) || OperandIn(step, 1).hull().Contains(0)});
}

Interval PowerOf(Interval base, Interval exponent) {
  if (exponent == Interval::Point(2)) return Square(base);
  const bool is_whole = exponent.is_point() && exponent.low == std::trunc(exponent.low);
  const bool is_fraction = exponent.is_point() && !is_whole;
  // An odd power keeps the sign, that of a zero too.
  const bool is_odd = is_whole && std::abs(std::fmod(exponent.low, 2)) == 1;
  Interval power = kNoNumber;
  for (const double x : {base.smallest(), base.largest()}) {
    for (const double y : {exponent.low, exponent.high})
      power = Join(power, Interval::Point(std::pow(x + 0.0, y)));
  }
  if (is_odd && exponent.low > 0)
    return {std::pow(base.low, exponent.low), std::pow(base.high, exponent.low)};
  const bool is_positive =
      base.low > 0 || (base.low == 0 && exponent.low >= 0) || is_fraction || (is_whole && !is_odd);
  return is_positive ? power : Interval::Around(power.high);
}

void Power(Step& step) {
  const Format& format = step.format();
  const std::optional<double> fixed = step[1].single();
  const bool is_whole = step.port(1).format.is_integer() || (fixed && *fixed == std::trunc(*fixed));
  const bool may_be_nan = step.MayHaveNan() || (step[0].hull().low < 0 && !is_whole);
  // NaN may become any integer.
  if (!format.is_float() && (may_be_nan || step[1].hull().low < 0)) return;
  const Boxes exponent =
      step.port(1).is_scalar || format.is_float() ? OperandIn(step, 1) : step[1].boxes();
  // A runtime may take exp(y * log(x)), whose error grows with the result's exponent.
  const double error = fixed == 2.0 ? 0 : 0x1p-15;
  Boxes power = Boxes::Zip(OperandIn(step, 0), exponent, [&](Interval x, Interval y) {
    // Integers too may be raised as floats.
    const Interval exact = Inflate(PowerOf(x, y), error);
    // pow(NaN, 0) and pow(1, NaN) are 1.
    const bool may_be_one = step[1].may_be_nan() || (step[0].may_be_nan() && y.Contains(0));
    return format.Round(may_be_one ? Join(exact, Interval::Point(1)) : exact);
  });
  step.Give({std::move(power), may_be_nan});
}

// Runtimes differ in whether NaN or the other operand wins.
Bounds Extremum(const Bounds& a, const Bounds& b, bool is_maximum) {
  const auto choose = [&](Interval x, Interval y) {
    Interval result = is_maximum ? Interval{std::max(x.low, y.low), std::max(x.high, y.high)}
                                 : Interval{std::min(x.low, y.low), std::min(x.high, y.high)};
    if (a.may_be_nan()) result = Join(result, y);
    return b.may_be_nan() ? Join(result, x) : result;
  };
  return {Boxes::Zip(a.boxes(), b.boxes(), choose), a.may_be_nan() || b.may_be_nan()};
}

Bounds Converted(const Step& step, size_t operand) {
  return {OperandIn(step, operand), step[operand].may_be_nan()};
}

void ExtremumOfOperands(Step& step, bool is_maximum) {
  Bounds result = Converted(step, 0);
  for (size_t at = 1; at < step.inputs.size(); ++at)
    result = Extremum(result, Converted(step, at), is_maximum);
  step.Give(std::move(result));
}

void Clip(Step& step) {
  Bounds result = Converted(step, 0);
  for (const bool is_lower : {true, false}) {
    const size_t operand = is_lower ? 1 : 2;
    result = Extremum(result,
                      {ClipLimit(step, is_lower), step.Has(operand) && step[operand].may_be_nan()},
                      is_lower);
  }
  // A runtime may apply limits that cross in the other order.
  if (ClipLimit(step, true).high > ClipLimit(step, false).low)
    result.own_boxes = Join(result.hull(), Join(ClipLimit(step, true), ClipLimit(step, false)));
  step.Give(std::move(result));
}

constexpr Interval kEither = {0, 1};

Interval Truth(bool may_hold, bool may_fail) {
  return {may_fail ? 0.0 : 1.0, may_hold ? 1.0 : 0.0};
}

void Compare(Step& step, const Binary& compare) {
  Boxes sides[2];
  for (const size_t at : {0, 1}) {
    const Port& port = step.port(at);
    if (port.format.kind == Format::Kind::kOther) return;
    sides[at] = port.is_scalar
                    ? Join(port.bounds.hull(), OperandIn(step, at, step.port(1 - at)).hull())
                    : OperandIn(step, at, port);
  }
  const bool may_have_nan = step.MayHaveNan();
  step.Give({Boxes::Zip(sides[0], sides[1],
                        [&](Interval a, Interval b) {
                          const Interval truth = compare(a, b);
                          return Interval{may_have_nan ? 0 : truth.low, truth.high};
                        }),
             false});
}

Interval IsLess(Interval a, Interval b) { return Truth(a.low < b.high, a.high >= b.low); }
Interval IsAtMost(Interval a, Interval b) { return Truth(a.low <= b.high, a.high > b.low); }
Interval IsEqual(Interval a, Interval b) {
  return Truth(a.low <= b.high && b.low <= a.high, !a.is_point() || a != b);
}

void Where(Step& step) {
  const Interval condition = step[0].hull();
  if (condition.is_point()) return step.Give(Converted(step, condition.low != 0 ? 1 : 2));
  Bounds either(Boxes::Zip(OperandIn(step, 1), OperandIn(step, 2),
                           [](Interval a, Interval b) { return Join(a, b); }),
                step[1].may_be_nan() || step[2].may_be_nan());
  for (const size_t at : {1, 2}) {
    if (step[at].row_sum && step[3 - at].single() == 0.0 && step.KeepsRowsOf(at))
      either.row_sum = {0, step[at].row_sum->high};
  }
  step.Give(std::move(either));
}

void Cast(Step& step) {
  const Port& from = step.port(0);
  const Format& to = step.format();
  if (from.dtype == step.result().dtype) return step.Give(from.bounds);
  if (from.format.kind == Format::Kind::kOther) return;
  const Bounds& x = from.bounds;
  if (step.result().dtype == DType::kBool) {
    return step.Give({x.boxes().Map([&](Interval cell) {
                        return Truth(cell != Interval::Point(0) || x.may_be_nan(),
                                     cell.Contains(0));
                      }),
                      false});
  }
  if (to.is_integer()) {
    if (x.may_be_nan()) return;
    // Casts to fewer than 8 bits may round.
    const bool truncates = BitWidth(step.result().dtype) >= 8;
    return step.Give({x.boxes().Map([&](Interval cell) {
                        return to.Round(truncates
                                            ? Interval{std::trunc(cell.low), std::trunc(cell.high)}
                                            : cell);
                      }),
                      false});
  }
  if (from.format.is_float() && to.is_float() &&
      BitWidth(from.dtype) < BitWidth(step.result().dtype) &&
      from.format.dropped_bits >= to.dropped_bits) {
    return step.Give(x);
  }
  Bounds result = Converted(step, 0);
  if (x.ball && result.hull().is_finite()) result.ball = Rounded(*x.ball, to);
  if (x.row_sum && to.is_float()) result.row_sum = RoundedRowSum(step, *x.row_sum);
  step.Give(std::move(result));
}

void Dequantize(Step& step) {
  if (!step.port(0).format.is_integer()) return;
  const Interval zero = step.Has(2) ? step[2].hull() : Interval::Point(0);
  // The difference may wrap in 32 bits.
  if (step.port(0).dtype == DType::kInt32 && zero != Interval::Point(0)) return;
  step.Give({step.format().Approximate((step[0].hull() - zero) * step[1].hull()),
             step[1].may_be_nan() || !step[1].hull().is_finite()});
}

void BitwiseAnd(Step& step) {
  step.Give({Combined(step,
                      [](Interval a, Interval b) {
                        if (a.low < 0 && b.low < 0) return Interval();
                        return Interval{0, std::min(a.low < 0 ? kInfinity : a.high,
                                                    b.low < 0 ? kInfinity : b.high)};
                      }),
             false});
}

}  // namespace

Interval ClipLimit(const Step& step, bool is_lower) {
  const size_t operand = is_lower ? 1 : 2;
  if (step.Has(operand)) return OperandIn(step, operand).hull();
  const Format& format = step.format();
  const double given = step.Float(is_lower ? "min" : "max", std::nan(""));
  if (!std::isnan(given)) return format.Round(Interval::Point(given));
  // A limit that is left out may be none, or the type's largest number.
  const double largest = step.op.version < 11 && step.op.version != 0
                             ? std::min<double>(FLT_MAX, format.finite.high)
                             : format.finite.high;
  if (!format.is_float()) return Interval::Point(is_lower ? format.finite.low : largest);
  return is_lower ? Interval{-kInfinity, -largest} : Interval{largest, kInfinity};
}

void AddArithmetic(TransferTable& table) {
  table["Add"] = [](Step& step) { AddOrSubtract(step, false); };
  table["Sub"] = [](Step& step) { AddOrSubtract(step, true); };
  table["Sum"] = table["Mean"] = SumOfOperands;
  table["Mul"] = Multiply;
  table["Div"] = table["anfer::Divide"] = Divide;
  table["anfer::FloorDiv"] = FloorDivide;
  table["Mod"] = Modulo;
  table["Pow"] = Power;
  table["Max"] = [](Step& step) { ExtremumOfOperands(step, true); };
  table["Min"] = [](Step& step) { ExtremumOfOperands(step, false); };
  table["Clip"] = Clip;
  table["Where"] = Where;
  table["Cast"] = table["CastLike"] = Cast;
  table["DequantizeLinear"] = table["com.microsoft::DequantizeLinear"] = Dequantize;
  table["BitwiseAnd"] = BitwiseAnd;
  const auto comparison = [&](const char* name, Binary compare) {
    table[name] = [compare = std::move(compare)](Step& step) { Compare(step, compare); };
  };
  comparison("Less", IsLess);
  comparison("LessOrEqual", IsAtMost);
  comparison("Greater", [](Interval a, Interval b) { return IsLess(b, a); });
  comparison("GreaterOrEqual", [](Interval a, Interval b) { return IsAtMost(b, a); });
  comparison("Equal", IsEqual);
  comparison("And", [](Interval a, Interval b) { return a * b; });
  comparison("Or", [](Interval a, Interval b) { return Clamp(a + b, kEither); });
  comparison("Xor", [](Interval a, Interval b) { return Interval::Point(1) - IsEqual(a, b); });
  table["Not"] = [](Step& step) {
    step.Give({step[0].boxes().Map([](Interval x) { return Interval::Point(1) - x; }), false});
  };
  table["IsNaN"] = [](Step& step) { step.Give({Truth(step[0].may_be_nan(), true), false}); };
  table["IsInf"] = [](Step& step) { step.Give({Truth(!step[0].hull().is_finite(), true), false}); };
}

}  // namespace anfer::ranges
