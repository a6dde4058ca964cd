// Elementwise functions of one operand.

#include <numbers>

#include "ranges/step.h"

namespace anfer::ranges {
namespace {

// Runtimes approximate saturating functions by polynomials, which may pass the limits by this much.
constexpr double kPolynomialError = 0x1p-20;

struct Function {
  std::function<Interval(const Step&, Interval)> exact;
  Interval domain = {};  // It gives NaN elsewhere.
  bool is_approximate = true;
  double absolute_error = 0;
  // Such a function may clamp its operand first, and so make a number of NaN.
  bool may_swallow_nan = false;
  // It may give NaN for an infinity, as when it multiplies that by 0.
  bool needs_finite = false;
};

void Apply(Step& step, const Function& function) {
  const Format& format = step.format();
  const Bounds& x = step[0];
  const bool swallows = function.may_swallow_nan && x.may_be_nan();
  const double error =
      function.absolute_error == 0 ? 0 : std::max(function.absolute_error, 2 * format.unit);
  const Boxes boxes = swallows ? Interval() : x.boxes();
  step.Give({boxes.Map([&](Interval cell) {
               const Interval exact = function.exact(step, Clamp(cell, function.domain));
               return function.is_approximate ? format.Approximate(exact, error)
                                              : format.Round(exact);
             }),
             x.may_be_nan() || Join(x.hull(), function.domain) != function.domain ||
                 (function.needs_finite && !x.hull().is_finite())});
}

auto Rising(double (*function)(double)) {
  return [function](const Step& /*step*/, Interval x) {
    return Interval{function(x.low), function(x.high)};
  };
}

// Of a function that falls from 0 at minus infinity until `turn`, where it is at least `least`, and
// rises from there. Its error is a share of its operand.
auto Gated(double (*function)(double), Interval turn, double least) {
  return [=](const Step& /*step*/, Interval x) {
    const auto at = [&](double end) {
      return Interval::Point(end == -kInfinity ? 0 : function(end));
    };
    Interval y = Join(at(x.low), at(x.high));
    if (x.low <= turn.high && x.high >= turn.low) y.low = least;
    return y + Interval::Around(x.largest() * kPolynomialError);
  };
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double Gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }
double TanhGelu(double x) {
  return x * Sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

Interval GeluOf(const Step& step, Interval x) {
  const bool uses_tanh =
      step.op.name == "com.microsoft::FastGelu" || step.Text("approximate", "none") == "tanh";
  return Gated(uses_tanh ? TanhGelu : Gelu, {-0.76, -0.74}, -0.1701)(step, x);
}

// The function is `below` for negative operands, and `above` for the others.
Interval Piecewise(Interval x, const std::function<Interval(Interval)>& below,
                   Interval slope = {1, 1}) {
  Interval y = x.high >= 0 ? slope * Clamp(x, {0, kInfinity}) : kNoNumber;
  return x.low <= 0 ? Join(y, below(Clamp(x, {-kInfinity, 0}))) : y;
}

// exp(x) - 1, as runtimes compute it.
Interval ExpMinusOne(Interval x) {
  return Interval{std::expm1(x.low), std::expm1(x.high)} + Interval::Around(kPolynomialError);
}

Interval Parameter(const Step& step, const char* name, float otherwise) {
  return step.format().Round(Interval::Point(step.Float(name, otherwise)));
}

Interval Sine(Interval x, double phase) {
  constexpr double kPi = std::numbers::pi;
  // Runtimes reduce larger operands less exactly.
  constexpr double kLargest = 64;
  if (x.largest() > kLargest) return Interval::Around(1);
  x = Inflate(x, kPolynomialError) + Interval::Point(phase);
  Interval y = Join(Interval::Point(std::sin(x.low)), Interval::Point(std::sin(x.high)));
  const auto reaches = [&](double angle) {
    return angle + 2 * kPi * std::ceil((x.low - angle) / (2 * kPi)) <= x.high;
  };
  return {reaches(-kPi / 2) ? -1 : y.low, reaches(kPi / 2) ? 1 : y.high};
}

void Relu(Step& step) {
  const Bounds& x = step[0];
  // A runtime may make 0 of NaN.
  step.Give(
      {x.boxes().Map([&](Interval cell) {
         return Interval{x.may_be_nan() ? 0 : std::max(cell.low, 0.0), std::max(cell.high, 0.0)};
       }),
       x.may_be_nan()});
}

void PRelu(Step& step) {
  const bool is_aligned = step.op.version == 0 || step.op.version >= 7;
  step.Give({Boxes::Zip(step[0].boxes(), is_aligned ? step[1].boxes() : step[1].hull(),
                        [&](Interval x, Interval slope) {
                          return step.format().Round(
                              Piecewise(x, [&](Interval low) { return low * slope; }));
                        }),
             step.MayHaveNan() || !step[0].hull().is_finite() || !step[1].hull().is_finite()});
}

// The rule for a function of the first operand plus an optional second.
auto WithBias(decltype(Function::exact) exact) {
  return [function = Function{.exact = std::move(exact), .needs_finite = true}](Step& step) {
    if (step.Has(1)) {
      const auto add = [&](Interval x, Interval bias) { return step.format().Round(x + bias); };
      step.inputs[0].bounds = {Boxes::Zip(step[0].boxes(), step[1].boxes(), add),
                               step.MayHaveNan()};
    }
    Apply(step, function);
  };
}

// x * sigmoid(alpha * x)
Interval Swish(const Step& step, Interval x, float default_alpha) {
  const Interval alpha = Parameter(step, "alpha", default_alpha);
  if (!(alpha.low > 0) || !alpha.is_finite()) return {};
  const auto unscaled = Gated([](double z) { return z * Sigmoid(z); }, {-1.28, -1.27}, -0.2785);
  return unscaled(step, Inflate(alpha * x, step.format().approximation)) / alpha;
}

}  // namespace

void AddFunctions(TransferTable& table) {
  const auto add = [&](const char* name, Function function) {
    table[name] = [function = std::move(function)](Step& step) { Apply(step, function); };
  };
  const auto exact = [&](const char* name, decltype(Function::exact) function) {
    add(name, {.exact = std::move(function), .is_approximate = false});
  };
  const auto saturating = [&](const char* name, decltype(Function::exact) function) {
    add(name, {.exact = std::move(function),
               .absolute_error = kPolynomialError,
               .may_swallow_nan = true,
               .needs_finite = true});
  };
  const auto rising = [&](const char* name, double (*function)(double), Interval domain = {}) {
    add(name, {.exact = Rising(function), .domain = domain, .absolute_error = kPolynomialError});
  };
  const auto activation = [&](const char* name, decltype(Function::exact) function) {
    add(name, {.exact = std::move(function), .needs_finite = true});
  };

  exact("Abs", [](const Step&, Interval x) { return Abs(x); });
  exact("Neg", [](const Step&, Interval x) { return -x; });
  exact("Floor", Rising(std::floor));
  exact("Ceil", Rising(std::ceil));
  exact("Round", Rising(std::nearbyint));
  add("Sign", {.exact = Rising([](double x) { return x > 0   ? 1.0
                                                     : x < 0 ? -1.0
                                                             : 0.0; }),
               .is_approximate = false,
               .may_swallow_nan = true});
  add("Sqrt", {.exact = Rising(std::sqrt), .domain = {0, kInfinity}});
  add("Reciprocal", {[](const Step&, Interval x) { return Interval::Point(1) / x; }});
  add("Exp", {[](const Step& step, Interval x) {
        // An approximation may stop at the ends of the range, or pass them a little early.
        const double flushed = 4 * step.format().least_normal;
        const Interval y = {std::exp(x.low), std::exp(x.high)};
        return Interval{y.low < flushed ? 0 : std::min(y.low, step.format().finite.high / 4),
                        std::max(y.high, flushed)};
      }});
  add("Log", {.exact =
                  [](const Step& step, Interval x) {
                    // Likewise, it may take a subnormal number for the least normal one.
                    return Interval{std::log(x.low),
                                    std::log(std::max(x.high, step.format().least_normal))};
                  },
              .domain = {0, kInfinity},
              .absolute_error = kPolynomialError});
  rising("Asin", std::asin, {-1, 1});
  rising("Atan", std::atan);
  rising("Atanh", std::atanh, {-1, 1});
  add("Acos", {.exact =
                   [](const Step&, Interval x) {
                     return Interval{std::acos(x.high), std::acos(x.low)};
                   },
               .domain = {-1, 1},
               .absolute_error = kPolynomialError});
  // These may overflow where exp or a square does.
  const auto unless_beyond = [&](const char* name, double limit,
                                 const decltype(Function::exact)& function, Interval domain = {}) {
    add(name,
        {.exact = [=](const Step& step,
                      Interval x) { return x.largest() > limit ? Interval() : function(step, x); },
         .domain = domain,
         .absolute_error = kPolynomialError,
         .needs_finite = true});
  };
  unless_beyond("Sinh", 88, Rising(std::sinh));
  unless_beyond("Cosh", 88,
                [](const Step& step, Interval x) { return Rising(std::cosh)(step, Abs(x)); });
  unless_beyond("Asinh", 1e19, Rising(std::asinh));
  unless_beyond("Acosh", 1e19, Rising(std::acosh), {1, kInfinity});
  saturating("Sin", [](const Step&, Interval x) { return Sine(x, 0); });
  saturating("Cos", [](const Step&, Interval x) { return Sine(x, std::numbers::pi / 2); });
  saturating("Sigmoid", Rising(Sigmoid));
  saturating("Tanh", Rising(std::tanh));
  saturating("Erf", Rising(std::erf));
  saturating("Softsign", [](const Step&, Interval x) {
    // The reciprocal of a huge number may be flushed to 0.
    const auto at = [](double end) {
      return std::abs(end) > 1e37 ? Interval{-1, 1} : Interval::Point(end / (1 + std::abs(end)));
    };
    return Join(at(x.low), at(x.high));
  });
  add("HardSigmoid", {.exact =
                          [](const Step& step, Interval x) {
                            const Interval line = Inflate(Parameter(step, "alpha", 0.2F) * x,
                                                          step.format().approximation) +
                                                  Parameter(step, "beta", 0.5F);
                            return Clamp(line, {0, 1});
                          },
                      .is_approximate = false,
                      .may_swallow_nan = true,
                      .needs_finite = true});
  add("Softplus", {.exact =
                       [](const Step& step, Interval x) {
                         const Interval y =
                             Rising(Softplus)(step, x) + Interval::Around(kPolynomialError);
                         return Clamp(y, {0, kInfinity});
                       },
                   .may_swallow_nan = true});
  activation("Gelu", GeluOf);
  activation("com.microsoft::Gelu", GeluOf);
  table["com.microsoft::BiasGelu"] = table["com.microsoft::FastGelu"] = WithBias(GeluOf);
  activation("Swish", [](const Step& step, Interval x) { return Swish(step, x, 1); });
  activation("com.microsoft::QuickGelu",
             [](const Step& step, Interval x) { return Swish(step, x, 1.702F); });
  activation("HardSwish", Gated([](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); },
                                {-1.5, -1.5}, -0.375));
  activation("Mish",
             Gated([](double x) { return x * std::tanh(Softplus(x)); }, {-1.2, -1.18}, -0.3089));
  activation("LeakyRelu", [](const Step& step, Interval x) {
    return Piecewise(x, [&](Interval low) { return low * Parameter(step, "alpha", 0.01F); });
  });
  activation("Elu", [](const Step& step, Interval x) {
    return Piecewise(x,
                     [&](Interval low) { return Parameter(step, "alpha", 1) * ExpMinusOne(low); });
  });
  activation("Selu", [](const Step& step, Interval x) {
    const Interval gamma = Parameter(step, "gamma", 1.0507010F);
    return Piecewise(
        x,
        [&](Interval low) {
          return gamma * Parameter(step, "alpha", 1.6732632F) * ExpMinusOne(low);
        },
        gamma);
  });
  exact("ThresholdedRelu", [](const Step&, Interval x) { return Join(x, Interval::Point(0)); });
  table["Relu"] = Relu;
  table["PRelu"] = PRelu;
}

}  // namespace anfer::ranges
