// Operators that resample images or regions of them.

#include <algorithm>

#include "analysis/rules/op_context.h"
#include "analysis/rules/reals.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

// floor(size * scale), computed in float32.
Size Scaled(OpContext& op, Size size, const Real& scale) {
  if (IsConstant(scale) && scale.constant == 1) return size;
  if (IsConstant(scale) && !(scale.constant > 0)) op.Refuse("resize", "a scale must be above 0");
  const Reals reals(op, ir::DType::kFloat32);
  const Size scaled = reals.ToInteger(reals.Mul(reals.FromInteger(size), scale), Rounding::kDown);
  if (!scaled.number() || !size.number() || !IsConstant(scale)) return scaled;
  // The specification's product is exact, and a runtime's may round up to the next integer.
  const Reals wide(op, ir::DType::kFloat64);
  const Size exact = wide.ToInteger(wide.Mul(wide.FromInteger(size), scale), Rounding::kDown);
  return exact.SameAs(scaled) ? scaled : Size();
}

// All axes scale alike, by the least or the greatest ratio, and round to the nearest size.
void KeepAspectRatio(const AxisList& axes, const Shape& sizes, bool shrinks, Shape& shape) {
  constexpr int64_t kLargestExact = 1 << 10;
  size_t chosen = 0;
  bool is_known = true;
  for (size_t at = 0; at < axes.size(); ++at) {
    for (const Size size : {sizes[at], shape[axes[at]]}) {
      is_known = is_known && size.number() >= 1 && size.number() <= kLargestExact;
    }
    const Condition is_less = sizes[at] * shape[axes[chosen]] < sizes[chosen] * shape[axes[at]];
    if (is_less.holds() == shrinks) chosen = at;
  }
  const Shape before = shape;
  for (const int axis : axes) {
    const Size twice = 2 * before[axis] * sizes[chosen];
    const Size unit = before[axes[chosen]];
    // How a tie rounds depends on the float.
    const bool is_clear = is_known && !(twice % (2 * unit)).SameAs(unit);
    shape[axis] = is_clear ? (twice + unit) / (2 * unit) : Size();
  }
}

void InferResize(OpContext& op) {
  op.Choice("mode", "nearest linear cubic bilinear");
  const bool is_old = op.version() < 11 || op.id() == op::kUpsample;
  const int scales = is_old ? 1 : 2;
  const bool by_sizes = !is_old && op.Has(3) && !op.In(3).count().Is(0);
  const bool by_scales = op.Has(scales) && !op.In(scales).count().Is(0);
  const int source = by_sizes ? 3 : scales;
  const std::optional<int64_t> listed = op.In(source).count().number();
  const bool gives_rank = !op.In(0).has_rank && !op.HasAttribute("axes") && listed <= op.max_rank();
  Shape shape = gives_rank && listed ? Unknowns(*listed) : op.ShapeOf(0);
  AxisList axes = AxesOrAll(op, op.Ints("axes"), static_cast<int>(shape.size()));
  if (!by_sizes && !by_scales) op.Refuse("resize", "either scales or sizes must be given");
  if (by_sizes && by_scales && !listed) {
    op.Return(Unknowns(shape.size()));
    return;
  }
  op.RequireEqual(std::ssize(axes), op.In(source).count(), kOneEach);

  const std::string_view policy =
      op.Choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller");
  const Shape sizes = op.Vector(source).value_or(Unknowns(axes.size()));
  // The specification scales the region of interest; ONNX Runtime scales the whole.
  const bool crops = op.String("coordinate_transformation_mode") == "tf_crop_and_resize";
  if (by_sizes && policy != "stretch" && !axes.empty()) {
    // ONNX Runtime leaves an axis alone here if it is counted from the end.
    const auto is_negative = [](int64_t axis) { return axis < 0; };
    const bool agrees = std::none_of(op.Ints("axes").begin(), op.Ints("axes").end(), is_negative);
    KeepAspectRatio(axes, agrees ? sizes : Unknowns(axes.size()), policy == "not_larger", shape);
  } else {
    for (int64_t at = 0; at < std::ssize(axes); ++at) {
      Size& size = shape[axes[at]];
      size = by_sizes ? sizes[at] : crops ? Size() : Scaled(op, size, op.In(scales).RealAt(at));
    }
  }
  op.Return(std::move(shape));
}

void InferUpsample(OpContext& op) {
  if (op.version() >= 9) return InferResize(op);
  std::vector<float> scales(op.Floats("scales").begin(), op.Floats("scales").end());
  if (op.version() < 7) scales = {1, 1, op.Float("height_scale", 1), op.Float("width_scale", 1)};
  Shape shape = op.ShapeOf(0, static_cast<int>(scales.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = Scaled(op, shape[axis], Real::Of(scales[axis]));
  }
  op.Return(std::move(shape));
}

void InferGridSample(OpContext& op) {
  const int rank = static_cast<int>(op.ShapeOfAtLeast(op.In(0).has_rank ? 0 : 1, 3).size());
  const Shape x = op.ShapeOf(0, rank);
  const Shape grid = op.ShapeOf(1, rank);
  op.RequireEqual(grid.back(), rank - 2);
  op.Return(Joined({op.RequireEqual(x[0], grid[0]), x[1]}, Part(grid, 1, rank - 1))).dtype =
      op.In(0).dtype;
}

void InferAffineGrid(OpContext& op) {
  const std::optional<Shape> size = op.Vector(1);
  if (!size) return;
  const int rank = static_cast<int>(size->size());
  if (rank != 4 && rank != 5) op.Refuse("rank", "the size must have 4 or 5 numbers");
  op.RequireShape(0, {Size(), rank - 2, rank - 1});
  op.Return(Joined(Joined({(*size)[0]}, Part(*size, 2, rank)), {rank - 2}));
}

void InferRoiAlign(OpContext& op) {
  // ONNX Runtime ignores the case.
  const auto is_mode = [mode = op.String("mode")](std::string_view name) {
    return std::equal(
        mode.begin(), mode.end(), name.begin(), name.end(),
        [](char given, char lower) { return given == lower || given == lower - 'a' + 'A'; });
  };
  if (!is_mode("avg") && !is_mode("max")) op.Choice("mode", "avg max");
  const Size regions = op.RequireEqual(op.ShapeOf(1, 2)[0], op.ShapeOf(2, 1)[0]);
  op.RequireShape(1, {Size(), 4});
  op.Return({regions, op.ShapeOf(0, 4)[1], op.Positive("output_height", 1),
             op.Positive("output_width", 1)});
}

void InferMaxRoiPool(OpContext& op) {
  const std::span<const int64_t> pooled = op.Ints("pooled_shape");
  if (pooled.size() != 2) op.Refuse("attribute", "attribute 'pooled_shape' needs 2 numbers");
  op.RequireShape(1, {Size(), 5});
  op.Return({op.ShapeOf(1, 2)[0], op.ShapeOf(0, 4)[1], pooled[0], pooled[1]});
}

void InferImageDecoder(OpContext& op) {
  op.ShapeOf(0, 1);
  const bool is_gray = op.Choice("pixel_format", "RGB BGR Grayscale") == "Grayscale";
  op.Return({op.Fresh("image_height"), op.Fresh("image_width"), is_gray ? 1 : 3});
}

void InferCropAndResize(OpContext& op) {
  op.RequireShape(1, {Size(), 4});
  op.RequireShape(3, {2});
  const Size regions = op.RequireEqual(op.ShapeOf(1, 2)[0], op.ShapeOf(2, 1)[0]);
  op.Return({regions, op.ShapeOf(0, 4)[1], op.In(3).Element(0), op.In(3).Element(1)});
}

// The borders are left, top, right and bottom. A scale is the height and width to keep.
void InferCrop(OpContext& op) {
  constexpr Failure kCropsTooMuch = {"crop-size", "a crop needs a size of {}, not {}"};
  const std::span<const int64_t> border = op.Ints("border");
  const std::span<const int64_t> scale = op.Ints("scale");
  if (border.size() != 4) op.Refuse("attribute", "attribute 'border' needs 4 numbers");
  Shape shape = op.ShapeOf(0, 4);
  if (!scale.empty() && scale.size() != 2) return;
  for (const int at : {0, 1}) {
    Size& size = shape[2 + at];
    const Size needed = Size(border[1 - at]) + (scale.empty() ? border[3 - at] : scale[at]);
    op.Require(needed <= size, kCropsTooMuch, {needed, size});
    size = scale.empty() ? size - needed : scale[at];
  }
  op.Return(std::move(shape));
}

void InferBlockedUpsample(OpContext& op) {
  const std::span<const int64_t> scales = op.Ints("scales");
  if (scales.size() != 4) op.Refuse("attribute", "attribute 'scales' needs 4 numbers");
  const Shape x = op.ShapeOf(0, 4);
  op.Return({x[0], x[1], x[2] * scales[2], x[3] * scales[3]});
}

constexpr OpRule kImageRules[] = {
    {op::kResize, InferResize},
    {op::kUpsample, InferUpsample},
    {op::kGridSample, InferGridSample},
    {op::kMsGridSample, InferGridSample},
    {op::kAffineGrid, InferAffineGrid},
    {op::kRoiAlign, InferRoiAlign},
    {op::kMaxRoiPool, InferMaxRoiPool},
    {op::kImageDecoder, InferImageDecoder},
    {op::kMsCropAndResize, InferCropAndResize},
    {op::kCrop, InferCrop},
    {op::kNchwcUpsample, InferBlockedUpsample},
};

}  // namespace

std::span<const OpRule> ImageRules() { return kImageRules; }

}  // namespace anfer::analysis
