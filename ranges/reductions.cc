// Reductions and pools.

#include "ranges/sums.h"

namespace anfer::ranges {
namespace {

// Of a function of each element.
Bounds SumOf(Step& step, Interval (*term)(Interval), bool divides) {
  std::optional<AxisMap> map = step.axis_map();
  const auto rounded = [&](Interval x) { return step.format().Round(term(x)); };
  if (!map) {
    const Interval hull = rounded(step[0].hull());
    return RoundedSum(step, hull, hull, {0, kInfinity}, divides);
  }
  const Summation summation(*std::move(map));
  const Boxes terms = summation.Spread(step, 0).Map(rounded);
  return RoundedSum(step, summation.Mean(terms), terms.hull(), summation.length(), divides);
}

Interval Itself(Interval x) { return x; }

void Norm(Step& step) {
  if (!step.format().is_float()) return;
  const Bounds squares = SumOf(step, Square, false);
  // A runtime may keep the squares in a wider type.
  const double lost = std::sqrt(step.format().least_normal);
  step.Give({squares.boxes().Map([&](Interval x) {
               return step.format().Approximate({std::sqrt(x.low), std::sqrt(x.high) + lost});
             }),
             squares.may_be_nan()});
}

// Of no element, or of NaN alone, a runtime may give the end of the type that it starts from.
Bounds ExtremeOf(const Step& step, const Boxes& boxes, bool is_maximum, bool may_be_empty) {
  const Interval all = step.format().all();
  if (!may_be_empty && !step[0].may_be_nan() && step[0].hull().is_finite()) return {boxes, false};
  const Interval start = is_maximum ? Interval{all.low, step.format().finite.low}
                                    : Interval{step.format().finite.high, all.high};
  return {boxes.Map([&](Interval x) { return Join(x, start); }), step[0].may_be_nan()};
}

void ReduceExtremum(Step& step, bool is_maximum) {
  std::optional<AxisMap> map = step.axis_map();
  if (!map) return step.Give(ExtremeOf(step, step[0].hull(), is_maximum, true));
  const Summation summation(*std::move(map));
  const Boxes boxes =
      summation.Fold(summation.Spread(step, 0), [](Interval a, Interval b) { return Join(a, b); });
  step.Give(ExtremeOf(step, boxes, is_maximum, summation.length().low == 0));
}

void CumulativeSum(Step& step) {
  const auto given = step.port(1).numbers();
  const int rank = step.port(0).rank();
  Interval length = {0, kInfinity};
  if (given && (*given)[0] >= -rank && (*given)[0] < rank) {
    const auto axis = static_cast<int>((*given)[0]);
    length.high = ValuesOf(step.port(0).size(axis < 0 ? axis : axis - rank)).high;
  }
  if (step.Int("exclusive", 0) == 0) length.low = std::min(length.high, 1.0);
  // Each partial sum is stored, so none is kept in a wider type.
  if (step.format().is_float() && BitWidth(step.result().dtype) < 32) return;
  step.Give(RoundedSum(step, step[0].hull(), step[0].hull(), length, false));
}

// Whether a window may hold no element of the operand.
bool MayMissElements(const Step& step) {
  const auto* kernel = step.op.Find<std::vector<int64_t>>("kernel_shape");
  if (kernel == nullptr) return true;
  const auto entry = [&](const char* attribute, size_t at, double otherwise) {
    const auto* list = step.op.Find<std::vector<int64_t>>(attribute);
    return list != nullptr && at < list->size() ? static_cast<double>((*list)[at]) : otherwise;
  };
  const size_t axes = kernel->size();
  for (size_t at = 0; at < axes; ++at) {
    const double size = entry("kernel_shape", at, 1);
    const double before = entry("pads", at, 0);
    const double overhang = step.Int("ceil_mode", 0) != 0 ? entry("strides", at, 1) - 1 : 0;
    const double after = entry("pads", at + axes, 0) + overhang;
    const bool may_be_empty = ValuesOf(step.port(0).size(static_cast<int>(at - axes))).low < 1;
    if (entry("dilations", at, 1) != 1 ||
        (may_be_empty ? before + after : std::max(before, after)) >= size)
      return true;
  }
  return false;
}

Boxes ByChannel(const Step& step) {
  const std::optional<AxisMap> map = step.axis_map();
  return map ? step[0].boxes().Carry(*map, map->operands[0], map->results[0]) : step[0].hull();
}

void MaxPool(Step& step) {
  step.Give(ExtremeOf(step, ByChannel(step), true, MayMissElements(step)));
}

void AveragePool(Step& step) {
  const auto* kernel = step.op.Find<std::vector<int64_t>>("kernel_shape");
  if (kernel == nullptr) return;
  Interval length = {MayMissElements(step) ? 0.0 : 1.0, 1};
  for (const int64_t size : *kernel) length.high *= static_cast<double>(size);
  const Interval padding = step.Int("count_include_pad", 0) != 0 ? Interval::Point(0) : kNoNumber;
  const Boxes terms = ByChannel(step).Map([&](Interval x) { return Join(x, padding); });
  step.Give(RoundedSum(step, terms, terms.hull(), length, true));
}

}  // namespace

void AddReductions(TransferTable& table) {
  table["ReduceSum"] = [](Step& step) { step.Give(SumOf(step, Itself, false)); };
  table["ReduceMean"] =
      table["GlobalAveragePool"] = [](Step& step) { step.Give(SumOf(step, Itself, true)); };
  // Without axes, runtimes differ in whether these three still apply their function.
  const auto with_function = [&](const char* name, const std::function<void(Step&)>& rule) {
    table[name] = [rule](Step& step) {
      if (step.Int("noop_with_empty_axes", 0) == 0 || step.port(1).numbers()) rule(step);
    };
  };
  with_function("ReduceL1", [](Step& step) { step.Give(SumOf(step, Abs, false)); });
  with_function("ReduceSumSquare", [](Step& step) { step.Give(SumOf(step, Square, false)); });
  with_function("ReduceL2", Norm);
  table["ReduceMax"] = table["GlobalMaxPool"] = [](Step& step) { ReduceExtremum(step, true); };
  table["ReduceMin"] = [](Step& step) { ReduceExtremum(step, false); };
  table["CumSum"] = CumulativeSum;
  table["MaxPool"] = MaxPool;
  table["AveragePool"] = AveragePool;
}

}  // namespace anfer::ranges
