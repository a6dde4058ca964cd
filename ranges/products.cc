// Matrix products, convolutions and attention.

#include <cfloat>

#include "ranges/sums.h"

namespace anfer::ranges {
namespace {

// The inputs of a product with a weight: each is its center, plus at most its radius, plus its part
// of a ball.
class WeightedSum {
 public:
  WeightedSum(const Step& step, const std::vector<Interval>& cells, size_t repeats, double terms)
      : format_(step.format()),
        // In a converted model the weights are rounded too.
        error_(format_.SumError(terms) + 3 * format_.unit),
        underflow_(terms * std::min<double>(format_.least_normal, FLT_MIN)),
        in_(cells.size() * repeats) {
    for (size_t at = 0; at < in_.center.size(); ++at) {
      const Interval x = cells[at / repeats];
      in_.center[at] = x.low / 2 + x.high / 2;
      in_.radius[at] = x.high / 2 - x.low / 2 + error_ * x.largest();
    }
  }

  void AddBall(const std::vector<Interval>& scales) {
    for (size_t at = 0; at < scales.size(); ++at)
      in_.square[at] = std::max(scales[at].high * scales[at].high, DBL_MIN);
  }
  const Weight::Terms& in() const { return in_; }

  // By the Cauchy-Schwarz inequality, the ball adds at most the norm of the scaled weights.
  std::vector<Interval> Outputs(const Weight::Terms& out) const {
    std::vector<Interval> cells(out.center.size());
    for (size_t at = 0; at < cells.size(); ++at) {
      const double reach = out.radius[at] + std::sqrt(out.square[at]) * (1 + error_) + underflow_;
      // The radius holds `error_` times the terms' magnitudes, which bound the partial sums.
      if (reach / error_ < std::max<double>(format_.finite.high, FLT_MAX) &&
          std::isfinite(out.center[at]))
        cells[at] = {out.center[at] - reach, out.center[at] + reach};
    }
    return cells;
  }

 private:
  const Format& format_;
  double error_;
  double underflow_;
  Weight::Terms in_;
};

const Weight* WeightOf(const Step& step, size_t operand) {
  const Weight* weight = step[operand].weight.get();
  const bool is_usable =
      weight != nullptr && step.format().is_float() && std::ranges::count(weight->shape(), 0) == 0;
  return is_usable ? weight : nullptr;
}

Bounds FromCells(const Step& step, int axis, std::vector<Interval> cells) {
  Boxes boxes = Boxes::Along(axis, std::move(cells));
  const bool may_be_nan = step[0].may_be_nan() || !boxes.hull().is_finite();
  return {std::move(boxes), may_be_nan};
}

// Rows of the first operand times a matrix.
Bounds TimesWeight(const Step& step, const Weight& weight, bool is_transposed) {
  const int64_t terms = weight.shape()[is_transposed ? 1 : 0];
  // The squares of doubles could underflow.
  const bool has_ball = step[0].ball && weight.dtype() != DType::kFloat64;
  const Boxes& boxes = has_ball ? step[0].ball->center : step[0].boxes();
  WeightedSum sum(step, boxes.Profile(-1, terms), 1, static_cast<double>(terms));
  if (has_ball) sum.AddBall(step[0].ball->scale.Profile(-1, terms));
  return FromCells(
      step, -1,
      sum.Outputs(is_transposed ? weight.SumOtherAxes(sum.in()) : weight.SumFirstAxis(sum.in())));
}

// Of the first `count` operands, without their weights.
Bounds Contracted(Step& step, size_t count) {
  std::optional<AxisMap> map = step.axis_map();
  if (!map) return {};
  const bool sums_rows = count == 2 && !map->operands[0].empty() &&
                         map->operands[0].back().size() == 1 &&
                         map->factors[map->operands[0].back()[0]].role == AxisMap::Role::kReduced &&
                         step.op.name != "Einsum";
  const Summation summation(*std::move(map));
  const Format& format = step.format();
  if (sums_rows && step[0].row_sum && format.is_float() && step[1].hull().is_finite()) {
    // Each result is a weighted mean of the second operand's column.
    const double terms = step.MostTerms(summation.length());
    const Boxes columns = summation.Fold(summation.Spread(step, 1),
                                         [](Interval a, Interval b) { return Join(a, b); });
    return {columns.Map([&](Interval x) {
              return Inflate(Inflate(x, format.SumError(terms)) * *step[0].row_sum, 0,
                             terms * std::min<double>(format.least_normal, FLT_MIN));
            }),
            step.MayHaveNan()};
  }
  Boxes terms = summation.Spread(step, 0);
  bool is_finite = terms.hull().is_finite();
  for (size_t at = 1; at < count; ++at) {
    terms = Boxes::Zip(terms, summation.Spread(step, at),
                       [&](Interval a, Interval b) { return format.Round(a * b); });
    is_finite = is_finite && step[at].hull().is_finite();
  }
  Bounds sum = RoundedSum(step, summation.Mean(terms), terms.hull(), summation.length(), false);
  sum.has_own_nan = sum.has_own_nan || !is_finite;
  return sum;
}

// Gives alpha * product + beta * bias.
void GiveWithBias(Step& step, const Bounds& product, const std::optional<Boxes>& bias,
                  double terms) {
  const Format& format = step.format();
  const Interval alpha = Interval::Point(step.Float("alpha", 1));
  const Interval beta = Interval::Point(step.Float("beta", 1));
  if (!alpha.is_finite() || !beta.is_finite() || !alpha.is_point() || !beta.is_point()) return;
  if (!format.is_float() && (alpha.low != 1 || beta.low != 1)) return;
  // A runtime may start the sum from the bias.
  const double error = format.SumError(terms) + 2 * format.unit;
  const auto add = [&](Interval x, Interval c) {
    return format.Round(Inflate(alpha * x, alpha.low == 1 ? 0 : error) + Inflate(beta * c, error));
  };
  Boxes sum = bias || alpha.low != 1
                  ? Boxes::Zip(product.boxes(), bias.value_or(Interval::Point(0)), add)
                  : product.boxes().Map([&](Interval x) { return format.Round(x); });
  const bool may_be_nan = product.may_be_nan() ||
                          (bias && (step[2].may_be_nan() || !bias->hull().is_finite())) ||
                          !sum.hull().is_finite();
  step.Give({std::move(sum), may_be_nan});
}

void MatrixProduct(Step& step) {
  if (step.Int("transBatchA", 0) != 0 || step.Int("transBatchB", 0) != 0) return;
  const Weight* weight = WeightOf(step, 1);
  const bool swaps_rows = step.Int("transA", 0) != 0;
  const bool has_matrix = weight != nullptr && weight->shape().size() == 2 && !swaps_rows;
  if (swaps_rows) step.inputs[0].bounds.row_sum.reset();
  const Bounds product =
      has_matrix ? TimesWeight(step, *weight, step.Int("transB", 0) != 0) : Contracted(step, 2);
  const double terms = step.Has(2) || step.op.attributes.contains("alpha")
                           ? step.MostTerms(ValuesOf(step.port(0).size(swaps_rows ? -2 : -1)))
                           : 0;
  GiveWithBias(step, product, step.Has(2) ? std::optional(step[2].boxes()) : std::nullopt, terms);
}

void Einsum(Step& step) {
  // Partial results of longer chains could overflow.
  if (step.inputs.size() > 2) return;
  const Bounds product = Contracted(step, step.inputs.size());
  // An axis may be summed before the product is taken.
  for (const Port& input : step.inputs) {
    if (step.format().is_float() &&
        input.bounds.hull().largest() > std::sqrt(step.format().finite.high))
      return;
  }
  GiveWithBias(step, product, std::nullopt, 0);
}

void Convolution(Step& step) {
  const bool is_transposed = step.op.name == "ConvTranspose";
  const Port& filters = step.port(1);
  const int rank = filters.rank();
  const int64_t groups = step.Int("group", 1);
  if (rank < 3 || groups < 1) return;
  const int channel_axis = 1 - rank;
  const Interval zero = Interval::Point(0);
  Interval length = {1, 1};
  for (int axis = is_transposed ? -rank : channel_axis; axis < 0; ++axis) {
    if (!is_transposed || axis != channel_axis)
      length = length * Clamp(ValuesOf(filters.size(axis)), {0, kInfinity});
  }
  const double terms = step.MostTerms(length);
  const Weight* weight = is_transposed ? nullptr : WeightOf(step, 1);
  Bounds product;
  if (weight != nullptr && weight->shape()[0] % groups == 0) {
    const int64_t channels = weight->shape()[1];
    std::vector<Interval> cells = step[0].boxes().Profile(channel_axis, channels * groups);
    const auto* pads = step.op.Find<std::vector<int64_t>>("pads");
    const bool is_padded = step.Text("auto_pad", "NOTSET").starts_with("SAME") ||
                           (pads != nullptr && std::ranges::count(*pads, 0) != std::ssize(*pads));
    for (Interval& cell : cells) cell = is_padded ? Join(cell, zero) : cell;
    const WeightedSum sum(step, cells, static_cast<size_t>(terms) / channels, terms);
    product = FromCells(step, channel_axis, sum.Outputs(weight->SumOtherAxes(sum.in(), groups)));
  } else {
    const Interval term = Join(step.format().Round(step[0].hull() * step[1].hull()), zero);
    product = RoundedSum(step, term, term, length, false);
    product.has_own_nan =
        product.has_own_nan || !step[0].hull().is_finite() || !step[1].hull().is_finite();
  }
  std::optional<Boxes> bias;
  if (step.Has(2))
    bias = Boxes::Along(channel_axis, step[2].boxes().Profile(-1, step[2].boxes().extent(-1)));
  GiveWithBias(step, product, bias, terms);
}

// Each element stays, or becomes x * cos + y * sin.
void RotaryEmbedding(Step& step) {
  const double gain = std::max(step[1].hull().largest() + step[2].hull().largest(), 1.0);
  const Interval rotated =
      step.format().Approximate(Interval::Around(step[0].hull().largest()) * Interval::Point(gain));
  step.Give({rotated, step.MayHaveNan() || !rotated.is_finite() || std::isinf(gain)});
}

// Each row of the result is a weighted mean of the new and the past values, or 0 if all are masked.
// `rows` is the operand that has a row for each new value.
void GiveAttended(Step& step, Interval values, size_t rows, size_t past) {
  const Format& format = step.format();
  Interval length = ValuesOf(step.port(rows).size(-2));
  if (step.Has(past)) {
    values = Join(values, step[past].hull());
    length = length + ValuesOf(step.port(past).size(-2));
  }
  const double terms = step.MostTerms(length);
  const double error = format.SumError(2 * terms) + 4 * format.approximation;
  // A runtime may divide by the weights' sum last.
  if (values.largest() * terms < FLT_MAX)
    step.Give({format.Round(Inflate(Join(values, Interval::Point(0)), error)), true});
}

void Attention(Step& step) {
  if (!step.op.attributes.contains("softmax_precision"))
    GiveAttended(step, step[2].hull(), /*rows=*/2, /*past=*/5);
}

// Values that are packed into another operand are not followed.
void MultiHeadAttention(Step& step) {
  if (!step.Has(2)) return;
  // Values that come in heads have their bias already.
  const Interval bias = Join(Interval::Point(0), step.Has(3) ? step[3].hull() : kNoNumber);
  GiveAttended(step, step.format().Round(step[2].hull() + bias), /*rows=*/2, /*past=*/7);
}

// The values are some columns of the first operand's product with a weight, plus a bias.
void ProjectedAttention(Step& step) {
  const Weight* weight = WeightOf(step, 1);
  if (weight == nullptr || weight->shape().size() != 2) return;
  GiveWithBias(step, TimesWeight(step, *weight, false),
               step.Has(2) ? std::optional(step[2].boxes()) : std::nullopt,
               static_cast<double>(weight->shape()[0]));
  const Interval projected = step.result().bounds.hull();
  step.Give({});
  GiveAttended(step, projected, /*rows=*/0, /*past=*/4);
}

}  // namespace

void AddProducts(TransferTable& table) {
  table["MatMul"] = table["Gemm"] = table["com.microsoft::FusedMatMul"] = MatrixProduct;
  table["RotaryEmbedding"] = RotaryEmbedding;
  table["Attention"] = Attention;
  table["com.microsoft::MultiHeadAttention"] = MultiHeadAttention;
  table["com.microsoft::Attention"] = ProjectedAttention;
  table["Einsum"] = Einsum;
  table["Conv"] = table["ConvTranspose"] = Convolution;
}

}  // namespace anfer::ranges
