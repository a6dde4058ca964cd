#include "ranges/sums.h"

#include <cfloat>
#include <utility>

namespace anfer::ranges {

Summation::Summation(AxisMap map) : map_(std::move(map)), axes_(map_.results[0]) {
  for (uint32_t factor = 0; factor < map_.factors.size(); ++factor) {
    if (map_.factors[factor].role != AxisMap::Role::kReduced) continue;
    axes_.push_back({factor});
    ++reduced_;
    length_ = length_ * Clamp(ValuesOf(map_.factors[factor].size), {0, kInfinity});
  }
}

Boxes Summation::Spread(const Step& step, size_t operand) const {
  return step[operand].boxes().Carry(map_, map_.operands[operand], axes_);
}

Boxes Summation::Mean(const Boxes& terms) const {
  double cells = 1;
  for (int axis = -static_cast<int>(reduced_); axis < 0; ++axis)
    cells *= static_cast<double>(terms.extent(axis));
  if (cells == 1) return Fold(terms, std::plus());
  const Interval share = Interval::Point(1 / cells);
  return Fold(terms.Map([&](Interval x) { return Inflate(x * share, (cells + 2) * DBL_EPSILON); }),
              std::plus());
}

Bounds RoundedSum(Step& step, const Boxes& mean, Interval hull, Interval length, bool divides) {
  const Format& format = step.format();
  const Interval zero = Interval::Point(0);
  if (!format.is_float()) {
    const bool may_wrap = format.Round(Join(hull, zero) * length) == format.all();
    return {may_wrap ? Interval() : mean.Map([&](Interval x) {
              return format.Round(divides ? (length.low == 0 ? Join(x, zero) : x) : x * length);
            }),
            false};
  }
  const double terms = step.MostTerms(length);
  const double error = format.SumError(terms);
  // Rounding is monotone, so terms of one sign give a sum of that sign.
  const Interval sign = {hull.low < 0 ? -kInfinity : 0, hull.high > 0 ? kInfinity : 0};
  const Interval partial = Inflate(Join(hull, zero) * Interval::Point(terms), error);
  const Interval overflow = {partial.low < format.finite.low ? -kInfinity : kInfinity,
                             partial.high > format.finite.high ? kInfinity : -kInfinity};
  const Boxes sum = mean.Map([&](Interval x) {
    // With both signs, the error is a share of the terms' magnitudes and not of their sum.
    x = sign == Interval() ? x + Interval::Around(hull.largest()) * Interval::Point(error)
                           : Inflate(x, error);
    x = Inflate(x, 0, std::min<double>(format.least_normal, FLT_MIN));
    x = divides ? (length.low == 0 ? Join(x, zero) : x) : x * length;
    return format.Round(Clamp(Join(x, overflow), sign));
  });
  return {sum, step.MayHaveNan() || sum.hull() == Interval() || (divides && length.low == 0)};
}

}  // namespace anfer::ranges
