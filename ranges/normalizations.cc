// Normalizations and softmax, as single operators.

#include <cfloat>

#include "ranges/ball.h"
#include "ranges/step.h"

namespace anfer::ranges {
namespace {

// How many elements the first operand has from a negative axis on.
Interval LengthFrom(const Step& step, int first) {
  Interval length = {1, 1};
  for (int axis = first; axis < 0; ++axis)
    length = length * Clamp(ValuesOf(step.port(0).size(axis)), {0, kInfinity});
  return length;
}

// Of x / sqrt(mean(x * x) + epsilon), over this many elements. Without an epsilon, squares that
// underflow leave it unbounded.
Bounds Normalized(Step& step, Interval length, double default_epsilon, bool subtracts_mean) {
  const Format& format = step.format();
  const double epsilon = step.Float("epsilon", default_epsilon);
  const double terms = step.MostTerms(length);
  if (!(epsilon >= 1e-30) || step.Int("stash_type", 1) != 1 || !format.is_float()) return {};
  const double rounding = (1 + format.SumError(terms)) * (1 + 4 * format.approximation);
  // A runtime that finds mean and variance in one pass can get 0 for the variance of a row that is
  // nearly constant. Then only the epsilon divides it.
  const Interval x = step[0].hull();
  constexpr double kNarrow = 0x1p-10;
  if (subtracts_mean && (!step.may_assume || x.high - x.low < x.largest() * kNarrow)) {
    const double deviation = x.high - x.low + x.largest() * format.SumError(4 * terms);
    return {format.Round(Interval::Around(deviation / std::sqrt(epsilon) * rounding)), true};
  }
  if (subtracts_mean)
    step.assumptions.insert(
        "rounding does not cancel the variance of a row that one operator normalizes");
  const double radius = std::sqrt(terms) * rounding;
  if (!std::isfinite(radius)) return {};
  const bool may_overflow = step[0].hull().largest() * terms > std::sqrt(FLT_MAX) / 2;
  Bounds result(format.Round(Interval::Around(radius)), step.MayHaveNan() || may_overflow);
  result.ball = Rounded({Interval::Point(radius)}, format);
  return result;
}

// Gives x * scale + bias.
void GiveAffine(Step& step, Bounds x, const Boxes& scale, const Boxes& bias) {
  const Format& format = step.format();
  const Boxes scaled =
      Boxes::Zip(x.boxes(), scale, [&](Interval a, Interval b) { return format.Round(a * b); });
  Bounds y(Boxes::Zip(scaled, bias, [&](Interval a, Interval b) { return format.Round(a + b); }),
           x.may_be_nan());
  if (!y.hull().is_finite()) y.has_own_nan = true;
  if (x.ball && y.hull().is_finite())
    y.ball = Shifted(Scaled(*x.ball, scale, format), bias, format);
  step.Give(std::move(y));
}

Boxes BiasOf(const Step& step, size_t operand) {
  return step.Has(operand) ? step[operand].boxes() : Interval::Point(0);
}

void LayerNormalization(Step& step, bool subtracts_mean) {
  const std::optional<int> axis = step.Axis(-1);
  if (!axis) return;
  GiveAffine(step, Normalized(step, LengthFrom(step, *axis), 1e-5, subtracts_mean), step[1].boxes(),
             BiasOf(step, 2));
}

// These normalize a sum of operands, which is not followed.
void SkipLayerNormalization(Step& step, bool subtracts_mean) {
  step.inputs[0].bounds = {};
  GiveAffine(step, Normalized(step, LengthFrom(step, -1), 1e-12, subtracts_mean), step[2].boxes(),
             subtracts_mean ? BiasOf(step, 3) : Interval::Point(0));
}

// This normalizes a sum of rows of its tables.
void EmbedLayerNormalization(Step& step) {
  constexpr size_t kWords = 2;
  constexpr size_t kScale = 5;
  constexpr size_t kBias = 6;
  step.inputs[0].bounds = {};
  const Interval width = Clamp(ValuesOf(step.port(kWords).size(-1)), {0, kInfinity});
  GiveAffine(step, Normalized(step, width, 1e-12, true), step[kScale].boxes(), BiasOf(step, kBias));
}

// An operand that has a number for each channel, on axis 1 of the result.
Boxes PerChannel(const Step& step, size_t operand) {
  const Boxes& boxes = step[operand].boxes();
  const int axis = 1 - step.port(0).rank();
  if (axis >= 0 || step.port(operand).rank() != 1 ||
      step.port(0).size(axis).number() != boxes.extent(-1))
    return boxes.hull();
  return Boxes::Along(axis, boxes.Profile(-1, boxes.extent(-1)));
}

void GroupNormalization(Step& step) {
  const int rank = step.port(0).rank();
  if (rank < 2) return;
  const bool has_groups = step.op.name == "GroupNormalization";
  const Interval length = LengthFrom(step, (has_groups ? 1 : 2) - rank);
  const auto groups = static_cast<double>(std::max<int64_t>(step.Int("num_groups", 1), 1));
  Bounds z = Normalized(step, length / Interval::Point(groups), 1e-5, true);
  z.ball.reset();
  // A runtime may scale the operand and its mean apart, and subtract them last.
  const double cancelled = 8 * step.format().sum_unit * step[0].hull().largest() /
                           std::sqrt(step.Float("epsilon", 1e-5));
  z.own_boxes = step.format().Round(Inflate(z.hull(), 0, cancelled));
  GiveAffine(step, std::move(z), PerChannel(step, 1), PerChannel(step, 2));
}

void BatchNormalization(Step& step) {
  const Format& format = step.format();
  const Interval epsilon = Interval::Point(step.Float("epsilon", 1e-5F));
  if (step.outputs.size() > 1 || step.Int("training_mode", 0) != 0 || step.Int("spatial", 1) == 0 ||
      (step.op.version != 0 && step.op.version < 7) || !((step[4].hull() + epsilon).low > 0)) {
    return;
  }
  const Boxes factor =
      Boxes::Zip(PerChannel(step, 1), PerChannel(step, 4), [&](Interval scale, Interval variance) {
        const Interval sum = variance + epsilon;
        return format.Approximate(scale / Interval{std::sqrt(sum.low), std::sqrt(sum.high)});
      });
  // The three terms are rounded apart, which covers every order of computing them.
  const auto times = [&](Interval a, Interval b) { return format.Approximate(a * b); };
  const Boxes shift =
      Boxes::Zip(PerChannel(step, 2), Boxes::Zip(PerChannel(step, 3), factor, times),
                 [&](Interval bias, Interval mean) { return format.Approximate(bias) - mean; });
  const Boxes y = Boxes::Zip(Boxes::Zip(step[0].boxes(), factor, times), shift,
                             [&](Interval a, Interval b) { return format.Round(a + b); });
  const double centered = step[0].hull().largest() + step[3].hull().largest();
  if (centered * std::max(1.0, 2 / std::sqrt((step[4].hull() + epsilon).low)) <
      std::max<double>(format.finite.high, FLT_MAX))
    step.Give({y, step.MayHaveNan() || !y.hull().is_finite()});
}

// Before opset 13, it flattens the axes from this one on.
std::optional<int> SoftmaxAxis(const Step& step, bool& is_flattened) {
  is_flattened = step.op.version != 0 && step.op.version < 13;
  return step.Axis(is_flattened ? 1 : -1);
}

Interval SoftmaxLength(const Step& step) {
  bool is_flattened = false;
  const std::optional<int> axis = SoftmaxAxis(step, is_flattened);
  if (!axis) return {0, kInfinity};
  return is_flattened ? LengthFrom(step, *axis)
                      : Clamp(ValuesOf(step.port(0).size(*axis)), {0, kInfinity});
}

void Softmax(Step& step) {
  const Format& format = step.format();
  bool is_flattened = false;
  const Interval length = SoftmaxLength(step);
  Bounds y(format.Approximate({0, 1}), step[0].may_be_nan() || !step[0].hull().is_finite());
  if (SoftmaxAxis(step, is_flattened) == -1) {
    const double terms = step.MostTerms(length);
    const double error =
        format.SumError(terms) + 2 * format.approximation + terms * format.least_normal;
    y.row_sum = {y.has_own_nan || length.low == 0 ? 0 : std::max(1 - error, 0.0), 1 + error};
  }
  step.Give(std::move(y));
}

void LogSoftmax(Step& step) {
  const Format& format = step.format();
  const Interval x = step[0].hull();
  if (step[0].may_be_nan() || !x.is_finite()) return;
  const double terms = step.MostTerms(SoftmaxLength(step));
  const double error = format.SumError(terms) + format.approximation * (1 + x.largest());
  // A runtime may take the logarithm of a softmax that has underflowed.
  const double least = x.low - x.high - std::log(terms) - error;
  step.Give(
      {format.Approximate({least < std::log(format.least_normal) ? -kInfinity : least, error}),
       !(x.largest() < format.finite.high / 2)});
}

}  // namespace

void AddNormalizations(TransferTable& table) {
  table["LayerNormalization"] = [](Step& step) { LayerNormalization(step, true); };
  table["RMSNormalization"] =
      table["SimplifiedLayerNormalization"] = [](Step& step) { LayerNormalization(step, false); };
  table["com.microsoft::SkipLayerNormalization"] = [](Step& step) {
    SkipLayerNormalization(step, true);
  };
  table["com.microsoft::SkipSimplifiedLayerNormalization"] = [](Step& step) {
    SkipLayerNormalization(step, false);
  };
  table["com.microsoft::EmbedLayerNormalization"] = EmbedLayerNormalization;
  table["InstanceNormalization"] = table["GroupNormalization"] = GroupNormalization;
  table["BatchNormalization"] = BatchNormalization;
  table["Softmax"] = Softmax;
  table["LogSoftmax"] = LogSoftmax;
}

}  // namespace anfer::ranges
