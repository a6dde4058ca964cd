// Operators that cut a tensor.

#include <numeric>

#include "analysis/rules/failures.h"
#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

constexpr Failure kZeroStep = {"slice-step", "a step cannot be 0"};
constexpr Failure kTooManyPieces = {"split-sizes", "cannot cut size {} into {} pieces"};

// Exporters write "to the end" as a number that no size reaches.
constexpr int64_t kBeyondAnySize = int64_t{1} << 62;

// The elements that a slice takes from one axis.
struct Run {
  Size first;
  Size step;
  Size length;
};

// `at` counted from the front, given what it means there and from the back.
Size Locate(Size at, Size from_front, Size from_back) {
  if (SurelyAtMost(0, at)) return from_front;
  if (SurelyAtMost(at, -1)) return from_back;
  return at.has_data() ? Size() : Select(at < 0, from_back, from_front);
}

bool IsFarAhead(Size at) { return at.number() >= kBeyondAnySize; }
bool IsFarBehind(Size at) { return at.number().value_or(0) <= -kBeyondAnySize; }

// Each bound is clamped only on the side where that changes the length.
Run Forwards(OpContext& op, Size size, Size start, Size end, Size step) {
  if (IsFarAhead(start) || IsFarBehind(end)) return {0, step, 0};
  const Size first = IsFarBehind(start) ? 0 : Locate(start, start, Max(start + size, 0));
  // ONNX Runtime reads the largest int32 as "to the end" too.
  if (end.Is(INT32_MAX)) end = op.Assume(size <= end) ? INT64_MAX : Size();
  const Size stop = IsFarAhead(end) ? size : Locate(end, Min(end, size), end + size);
  return {first, step, CeilDiv(Max(stop - first, 0), step)};
}

Run Backwards(Size size, Size start, Size end, Size step) {
  // The specification takes nothing up to the largest integer; ONNX Runtime takes everything.
  if (end.Is(INT64_MAX) || end.Is(INT32_MAX)) return {};
  if (IsFarAhead(end)) return {0, step, 0};
  Size first = size - 1;
  if (!IsFarAhead(start)) {
    first = Min(first, IsFarBehind(start) ? 0 : Locate(start, start, Max(start + size, 0)));
  }
  const Size stop = IsFarBehind(end) ? -1 : Locate(end, end, Max(end + size, -1));
  return {first, step, CeilDiv(Max(first - stop, 0), -step)};
}

std::optional<Shape> Argument(OpContext& op, int input, std::string_view attribute) {
  if (op.version() >= 10 || op.id() == op::kDynamicSlice)
    return op.Has(input) ? op.Vector(input) : std::nullopt;
  if (!op.HasAttribute(attribute)) return std::nullopt;
  return Shape(op.Ints(attribute).begin(), op.Ints(attribute).end());
}

// Nothing if they are not known.
std::optional<Integers> SlicedAxes(OpContext& op, const std::optional<Shape>& starts) {
  if (op.Has(3)) return op.Numbers(3);
  if (op.HasAttribute("axes")) return Integers(op.Ints("axes").begin(), op.Ints("axes").end());
  if (!starts) return std::nullopt;
  Integers axes(starts->size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

void InferSlice(OpContext& op) {
  Shape shape = op.ShapeOf(0);
  const std::optional<Shape> given_starts = Argument(op, 1, "starts");
  const std::optional<Integers> given_axes = SlicedAxes(op, given_starts);
  if (!given_axes) {
    for (Size& size : shape) size = op.Fresh("slice_length", size);
    op.Return(std::move(shape));
    return;
  }
  const AxisList axes = op.Axes(*given_axes, op.In(0).rank());
  const Shape starts = given_starts.value_or(Unknowns(axes.size()));
  const Shape ends = Argument(op, 2, "ends").value_or(Unknowns(axes.size()));
  const Shape steps =
      op.Has(4) ? op.Vector(4).value_or(Unknowns(axes.size())) : Shape(axes.size(), 1);
  for (const Shape* list : {&starts, &ends, &steps}) {
    op.RequireEqual(std::ssize(axes), std::ssize(*list), kOneEach);
  }

  std::vector<Run> runs(axes.size());
  bool is_whole = true;
  for (size_t at = 0; at < axes.size(); ++at) {
    Size& size = shape[axes[at]];
    if (!steps[at].has_data()) op.Require(steps[at] != 0, kZeroStep);
    if (SurelyAtMost(0, steps[at])) {
      runs[at] = Forwards(op, size, starts[at], ends[at], steps[at]);
    } else if (SurelyAtMost(steps[at], 0)) {
      runs[at] = Backwards(size, starts[at], ends[at], steps[at]);
    }
    const Size length = runs[at].length;
    is_whole = is_whole && length.SameAs(size);
    size = length.known() ? length : op.Fresh("slice_length", size);
  }
  Tensor& result = op.Return(std::move(shape));
  result.extent = is_whole ? op.In(0).extent : op.In(0).extent.Loosened();
  Rearrange(op.In(0), result, [&](Integers& position) {
    for (size_t at = 0; at < axes.size(); ++at) {
      int64_t& index = position[axes[at]];
      index = (runs[at].first + index * runs[at].step).number().value_or(-1);
    }
  });
}

Shape PieceLengths(OpContext& op, Size size) {
  const int count = op.output_count();
  if (op.Has(1) || op.Length("split") > 0) {
    const std::span<const int64_t> listed = op.Ints("split");
    Shape lengths =
        op.Has(1) ? op.Vector(1).value_or(Unknowns(count)) : Shape(listed.begin(), listed.end());
    // An empty list counts as none.
    if (!lengths.empty()) {
      op.RequireEqual(count, std::ssize(lengths), kOneEach);
      op.RequireEqual(std::accumulate(lengths.begin(), lengths.end(), Size(0)), size,
                      kPiecesDiffer);
      return lengths;
    }
  }
  if (!op.HasAttribute("num_outputs")) return Shape(count, op.RequireMultiple(size, count));
  op.RequireEqual(op.Positive("num_outputs"), count,
                  {"arity", "num_outputs is {}, but the node has {} outputs"});
  Shape lengths(count, CeilDiv(size, count));
  lengths.back() = count == 2 ? size / 2 : size - (count - 1) * lengths[0];
  op.Require(lengths.back() >= 0, kTooManyPieces, {size, count});
  return lengths;
}

void InferSplit(OpContext& op) {
  if (op.output_count() < 1) return;
  Shape shape = op.ShapeOf(0);
  const int axis = op.Axis(op.Int("axis"), op.In(0).rank());
  const Shape lengths = PieceLengths(op, shape[axis]);
  Size offset = 0;
  for (int output = 0; output < op.output_count(); ++output) {
    shape[axis] = lengths[output];
    Tensor& piece = op.Return(output, shape);
    piece.extent = op.In(0).extent.Loosened();
    Rearrange(op.In(0), piece, [&](Integers& position) {
      position[axis] = (offset + position[axis]).number().value_or(-1);
    });
    offset = offset + lengths[output];
  }
}

constexpr OpRule kSliceRules[] = {
    {op::kSlice, InferSlice},
    {op::kSplit, InferSplit},
    {op::kDynamicSlice, InferSlice},
};

}  // namespace

std::span<const OpRule> SliceRules() { return kSliceRules; }

}  // namespace anfer::analysis
