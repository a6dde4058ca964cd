// Operators that move, copy or make elements.

#include "ranges/step.h"

namespace anfer::ranges {
namespace {

// Whether each row of the result along its last axis is a whole row of the operand.
bool KeepsRows(const AxisMap& map) {
  const AxisMap::Axes& from = map.operands[0];
  const AxisMap::Axes& to = map.results[0];
  return !from.empty() && !to.empty() && !from.back().empty() && from.back() == to.back() &&
         std::ranges::all_of(from.back(), [&](uint32_t factor) {
           return map.factors[factor].role == AxisMap::Role::kParallel &&
                  !map.factors[factor].broadcasts;
         });
}

Boxes Moved(const Step& step, const std::optional<AxisMap>& map, size_t operand,
            size_t output = 0) {
  const Boxes& boxes = step[operand].boxes();
  return map ? boxes.Carry(*map, map->operands[operand], map->results[output]) : boxes.hull();
}

// Each element of the result is one of the first operand.
void Move(Step& step) {
  const Bounds& x = step[0];
  const bool has_structure = !x.boxes().is_uniform() || x.ball || x.row_sum;
  const std::optional<AxisMap> map = has_structure ? step.axis_map() : std::nullopt;
  Bounds moved(Moved(step, map, 0), x.may_be_nan());
  const std::string& name = step.op.name;
  const bool moves_columns_apart =
      name == "GatherElements" || name == "TopK" || name == "ReverseSequence";
  if (map && KeepsRows(*map) && !moves_columns_apart) {
    moved.ball = x.ball;
    moved.row_sum = x.row_sum;
  }
  step.Give(std::move(moved));
}

// Each is one of these operands, or else `filler`.
void Mingle(Step& step, std::initializer_list<size_t> operands, Interval filler = kNoNumber) {
  const std::optional<AxisMap> map = step.axis_map();
  Bounds all(filler, filler == Interval());
  for (const size_t at : operands) {
    if (!step.Has(at)) continue;
    const Boxes part = Moved(step, map, at).Map([&](Interval x) {
      return step.port(at).dtype == step.result().dtype ? x : step.format().Round(x);
    });
    all.own_boxes =
        Boxes::Zip(all.own_boxes, part, [](Interval a, Interval b) { return Join(a, b); });
    all.has_own_nan = all.has_own_nan || step[at].may_be_nan();
  }
  step.Give(std::move(all));
}

void Transpose(Step& step) {
  const auto* order = step.op.Find<std::vector<int64_t>>("perm");
  if (!step[0].weight || step.port(0).rank() != 2 || (order != nullptr && *order != Extents{1, 0}))
    return Move(step);
  Bounds transposed;
  transposed.weight = step[0].weight->Transposed();
  step.Give(std::move(transposed));
}

void Split(Step& step) {
  const Bounds& x = step[0];
  const std::optional<int> axis = step.Axis(0);
  const bool is_static = axis && std::ranges::all_of(step.outputs, [&](const Port& part) {
                           return part.size(*axis).number().has_value();
                         });
  int64_t start = 0;
  for (size_t at = 0; at < step.outputs.size(); ++at) {
    const int64_t count = is_static ? *step.outputs[at].size(*axis).number() : 0;
    step.Give({is_static ? x.boxes().Take(*axis, start, 1, count) : x.hull(), x.may_be_nan()}, at);
    start += count;
  }
}

// Follows the channels where all that the slice takes is known.
std::optional<Boxes> Sliced(const Step& step) {
  const auto starts = step.port(1).numbers();
  const auto axes = step.port(3).numbers();
  const auto strides = step.port(4).numbers();
  const int rank = step.port(0).rank();
  if (!starts || (step.Has(3) && (!axes || axes->size() != starts->size())) ||
      (step.Has(4) && (!strides || strides->size() != starts->size()))) {
    return std::nullopt;
  }
  Boxes boxes = step[0].boxes();
  for (size_t at = 0; at < starts->size(); ++at) {
    const int64_t given = axes ? (*axes)[at] : static_cast<int64_t>(at);
    if (given < -rank || given >= rank) return std::nullopt;
    const int axis = static_cast<int>(given < 0 ? given : given - rank);
    const int64_t size = boxes.extent(axis);
    const int64_t stride = strides ? (*strides)[at] : 1;
    const std::optional<int64_t> count = step.result().size(axis).number();
    if (size == 1) continue;
    const int64_t start = std::max<int64_t>((*starts)[at] + ((*starts)[at] < 0 ? size : 0), 0);
    if (!count || stride < 1 || stride > size || start >= size ||
        start + (*count - 1) * stride >= size)
      return std::nullopt;
    boxes = boxes.Take(axis, start, stride, *count);
  }
  return boxes;
}

void Slice(Step& step) {
  Move(step);
  if (step[0].boxes().is_uniform()) return;
  if (const std::optional<Boxes> exact = Sliced(step)) step.outputs[0].bounds.own_boxes = *exact;
}

void Gather(Step& step) {
  const std::optional<int> axis = step.Axis(0);
  const Boxes& table = step[0].boxes();
  const Interval index = step[1].hull();
  const auto size = static_cast<double>(axis ? table.extent(*axis) : 1);
  if (size > 1 && (index.low >= 0 || index.high < 0)) {
    // Only the rows that the indices can name count.
    const Interval rows = Clamp(index + Interval::Point(index.low < 0 ? size : 0), {0, size - 1});
    Bounds part(table.Take(*axis, static_cast<int64_t>(rows.low), 1,
                           static_cast<int64_t>(rows.high - rows.low) + 1),
                step[0].may_be_nan());
    part.ball = step[0].ball;
    part.row_sum = step[0].row_sum;
    step.inputs[0].bounds = std::move(part);
  }
  Move(step);
}

void Concat(Step& step) {
  const std::optional<int> axis = step.Axis(1);
  const std::optional<AxisMap> map = step.axis_map();
  std::optional<Boxes> across;  // The channels of the other axes.
  std::vector<Interval> along;
  const int64_t total = axis ? step.result().size(*axis).number().value_or(0) : 0;
  for (size_t at = 0; at < step.inputs.size(); ++at) {
    const std::optional<int64_t> count = axis ? step.port(at).size(*axis).number() : std::nullopt;
    if (count == 0) continue;
    const Boxes part = Moved(step, map, at);
    across = across ? Boxes::Zip(*across, part, [](Interval a, Interval b) { return Join(a, b); })
                    : part;
    if (!count || total == 0 || total > Boxes::kMaxCells) continue;
    const std::vector<Interval> profile = step[at].boxes().Profile(*axis, *count);
    along.insert(along.end(), profile.begin(), profile.end());
  }
  if (!across) return;
  if (total > 0 && std::ssize(along) == total)
    across = Boxes::Zip(*across, Boxes::Along(*axis, std::move(along)), Clamp);
  step.Give({*across, step.MayHaveNan()});
}

void Pad(Step& step) {
  // With another mode, it still fills an axis that is empty.
  const Interval filler =
      step.Has(2) ? kNoNumber : step.format().Round(Interval::Point(step.Float("value", 0)));
  Mingle(step, {0, 2},
         step.Text("mode", "constant") == "constant" ? filler : Join(filler, Interval::Point(0)));
}

void Scatter(Step& step) {
  const std::string_view reduction = step.Text("reduction", "none");
  if (reduction == "none" || reduction == "max" || reduction == "min") Mingle(step, {0, 2});
}

// Interpolation gives a weighted mean, and a cubic one has negative weights.
void Resize(Step& step) {
  const std::string_view mode = step.Text("mode", "nearest");
  const bool extrapolates = step.Text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  if (mode == "nearest" && !extrapolates) return Move(step);
  const bool is_cubic = mode == "cubic";
  const double coefficient = step.Float("cubic_coeff_a", -0.75);
  if (extrapolates || !step.format().is_float() || !step.port(0).shape ||
      step.Int("antialias", 0) != 0 ||
      (is_cubic && (step.Int("exclude_outside", 0) != 0 || !(std::abs(coefficient) <= 1)))) {
    return;
  }
  const double gain = is_cubic ? std::pow(1.5, step.port(0).rank()) : 1;
  if (step[0].hull().largest() * gain * 2 > step.format().finite.high) return;
  step.Give({Moved(step, step.axis_map(), 0).Map([&](Interval x) {
               return step.format().Round(
                   Inflate(is_cubic ? Interval::Around(gain * x.largest()) : x,
                           16 * step.format().approximation));
             }),
             step[0].may_be_nan()});
}

void ConstantOfShape(Step& step) {
  const auto* value = step.op.Find<Tensor>("value");
  if (value == nullptr) return step.Give({Interval::Point(0), false});
  const Bounds filler = BoundsOfTensor(*value);
  const Interval hull = filler.hull();
  step.Give({hull.is_finite() ? Clamp(step.format().Round(hull), step.format().finite) : hull,
             filler.may_be_nan()});
}

void Range(Step& step) {
  const Interval start = step[0].hull();
  const Interval limit = step[1].hull();
  const Interval delta = step[2].hull();
  if (step.format().is_integer()) {
    const Interval values = {delta.low >= 0 ? start.low : std::min(start.low, limit.low + 1),
                             delta.high <= 0 ? start.high : std::max(start.high, limit.high - 1)};
    // No memory holds more, which leaves room to add and subtract positions.
    constexpr Interval kCounts = {0, 0x1p56};
    return step.Give(
        {Clamp(AroundIntegers(values), AroundIntegers(start + delta * kCounts)), false});
  }
  // A runtime may add the steps one by one.
  const Interval ends = Join(start, limit);
  const double error = std::expm1(2 * (step.MostTerms(ValuesOf(step.result().size(-1))) + 2) *
                                  step.format().sum_unit) +
                       4 * step.format().unit;
  Interval values = ends + Interval::Around((ends.largest() + delta.largest()) * error);
  if (delta.low >= 0) values.low = start.low;
  if (delta.high <= 0) values.high = start.high;
  if (!step.MayHaveNan())
    step.Give({step.format().Round(values), !ends.is_finite() || !delta.is_finite()});
}

void NonNegative(Step& step) { step.Give({Interval{0, kInfinity}, false}); }

// The output holds positions along the first operand's axis.
void GivePositions(Step& step, size_t output, int default_axis) {
  const std::optional<int> axis = step.Axis(default_axis);
  const double count = axis ? ValuesOf(step.port(0).size(*axis)).high : kInfinity;
  step.Give({Interval{0, std::max(count - 1, 0.0)}, false}, output);
}

}  // namespace

void AddMovements(TransferTable& table) {
  for (const char* name : {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile",
                           "GatherElements", "GatherND", "Compress", "DepthToSpace", "SpaceToDepth",
                           "ReverseSequence", "SplitToSequence", "Unique", "anfer::Item"})
    table[name] = Move;
  // The facts of a list's items say nothing of where they land.
  table["ConcatFromSequence"] = [](Step& step) {
    step.Give({step[0].hull(), step[0].may_be_nan()});
  };
  // Only a Dropout that is not training is pure.
  table["Identity"] = table["Dropout"] = [](Step& step) { step.Give(step[0]); };
  table["Transpose"] = Transpose;
  table["Split"] = Split;
  table["Slice"] = Slice;
  table["Gather"] = Gather;
  table["Concat"] = Concat;
  table["Pad"] = Pad;
  table["Trilu"] =
      table["CenterCropPad"] = [](Step& step) { Mingle(step, {0}, Interval::Point(0)); };
  table["Scatter"] = table["ScatterElements"] = table["ScatterND"] = Scatter;
  table["anfer::Put"] = [](Step& step) { Mingle(step, {0, 1}); };
  table["anfer::Vector"] = [](Step& step) {
    Interval all = Interval::Point(0);
    for (const Port& input : step.inputs) all = Join(all, input.bounds.hull());
    step.Give({all, false});
  };
  table["OneHot"] = [](Step& step) { step.Give({step[2].hull(), step[2].may_be_nan()}); };
  table["EyeLike"] = table["Hardmax"] = [](Step& step) { step.Give({Interval{0, 1}, false}); };
  table["Resize"] = table["Upsample"] = Resize;
  table["ConstantOfShape"] = ConstantOfShape;
  table["Range"] = Range;
  for (const char* name : {"Shape", "Size", "NonZero", "NonMaxSuppression", "SequenceLength",
                           "anfer::Dim", "anfer::Length"})
    table[name] = NonNegative;
  table["ArgMax"] = table["ArgMin"] = [](Step& step) { GivePositions(step, 0, 0); };
  table["TopK"] = [](Step& step) {
    Move(step);
    if (step.outputs.size() > 1) GivePositions(step, 1, -1);
  };
}

}  // namespace anfer::ranges
