// Resize and Upsample by the nearest element, linearly or cubically, one axis after the other.

#include <algorithm>
#include <cmath>
#include <vector>

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

constexpr int kFirstWithCoordinateModes = 11;

struct Stretch {
  int64_t axis;
  int64_t from;
  int64_t to;
  float scale;
};

std::vector<Stretch> StretchesOf(const Call& call) {
  const Tensor& x = call[0];
  const Dims axes = Axes(call.Ints("axes").value_or(AxisRange(0, x.rank())), x.rank());
  const Dims sizes = call.Has(3) ? IntegersOf(call[3]) : Dims();
  std::vector<float> scales;
  if (const auto* attribute = call.Find<std::vector<float>>("scales")) {
    scales = *attribute;
  } else if (sizes.empty()) {
    const Tensor given =
        Cast(call[call.version() < kFirstWithCoordinateModes ? 1 : 2], DType::kFloat32);
    scales.assign(given.data<float>(), given.data<float>() + given.count());
  }
  if (sizes.size() + scales.size() != axes.size())
    Fail("needs one scale or size for each of {} axes", axes.size());
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t from = x.dims()[axes[i]];
    if (!sizes.empty()) {
      stretches.push_back(
          {axes[i], from, sizes[i], static_cast<float>(sizes[i]) / static_cast<float>(from)});
      continue;
    }
    const float to = scales[i] * static_cast<float>(from);
    if (!(scales[i] > 0 && to < 0x1p62F)) Fail("a scale cannot be {}", scales[i]);
    stretches.push_back({axes[i], from, static_cast<int64_t>(to), scales[i]});
  }
  return stretches;
}

// Where in the input an output position lies. As in ONNX Runtime, this is computed in float32.
float SourceOf(int64_t position, const Stretch& stretch, std::string_view mode) {
  const auto x = static_cast<float>(position);
  const auto from = static_cast<float>(stretch.from);
  const auto to = static_cast<float>(stretch.to);
  if (mode == "asymmetric") return x / stretch.scale;
  if (mode == "align_corners") return stretch.to == 1 ? 0 : x * (from - 1) / (to - 1);
  if (mode == "tf_half_pixel_for_nn") return (x + 0.5F) / stretch.scale;
  const float centred = (x + 0.5F) / stretch.scale - 0.5F;
  if (mode == "pytorch_half_pixel") return stretch.to == 1 ? 0 : centred;
  if (mode == "half_pixel_symmetric") return centred + from / 2 * (1 - to / (stretch.scale * from));
  if (mode != "half_pixel") Fail("unknown coordinate mode '{}'", mode);
  return centred;
}

float Nearest(float source, std::string_view rounding) {
  if (rounding == "floor") return std::floor(source);
  if (rounding == "ceil") return std::ceil(source);
  return rounding == "round_prefer_ceil" ? std::floor(source + 0.5F) : std::ceil(source - 0.5F);
}

// Keys's cubic kernel, for a distance of at most 2.
float CubicWeight(float distance, float a) {
  const float d = std::abs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

Tensor CubicAxis(const Call& call, const Tensor& x, const Stretch& stretch, std::string_view mode) {
  const float a = call.Float("cubic_coeff_a", -0.75F);
  const bool excludes = call.Flag("exclude_outside");
  Tensor taps = Tensor::Uninitialized(DType::kInt64, {stretch.to, 4});
  Tensor weights = Tensor::Uninitialized(DType::kFloat32, taps.dims());
  for (int64_t i = 0; i < taps.count(); ++i) {
    const float source = SourceOf(i / 4, stretch, mode);
    const float place = std::floor(source) - 1 + static_cast<float>(i % 4);
    const float inside = std::clamp(place, 0.0F, static_cast<float>(stretch.from - 1));
    taps.mutable_data<int64_t>()[i] = static_cast<int64_t>(inside);
    weights.mutable_data<float>()[i] =
        excludes && inside != place ? 0 : CubicWeight(source - place, a);
  }
  weights = Cast(Div(weights, ReduceSum(weights, {1})), x.dtype())
                .Reshaped(Joined(taps.dims(), Dims(x.rank() - 1 - stretch.axis, 1)));
  Dims dims = x.dims();
  dims[stretch.axis] = stretch.to;
  return ReduceSum(Mul(Gather(x, taps, stretch.axis), weights), {stretch.axis + 1}).Reshaped(dims);
}

Tensor ResizeAxis(const Call& call, const Tensor& x, const Stretch& stretch) {
  const bool is_old = call.version() < kFirstWithCoordinateModes;
  const bool is_nearest = call.String("mode", "nearest") == "nearest";
  const std::string_view mode =
      call.String("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel");
  const std::string_view rounding = !is_old             ? call.String("nearest_mode")
                                    : stretch.scale < 1 ? "ceil"
                                                        : "floor";
  if (stretch.from == 0 && stretch.to != 0) Fail("cannot stretch an empty axis");
  if (call.String("mode") == "cubic") return CubicAxis(call, x, stretch, mode);
  Tensor sources = Tensor::Uninitialized(DType::kFloat32, {stretch.to});
  for (int64_t i = 0; i < stretch.to; ++i) {
    const float source = SourceOf(i, stretch, mode);
    sources.mutable_data<float>()[i] = std::clamp(is_nearest ? Nearest(source, rounding) : source,
                                                  0.0F, static_cast<float>(stretch.from - 1));
  }
  const Tensor below = Cast(sources, DType::kInt64);
  if (is_nearest) return Gather(x, below, stretch.axis);
  const Tensor above = Min(Add(below, Tensor::OfInteger(1)), Tensor::OfInteger(stretch.from - 1));
  const Tensor share = Cast(Sub(sources, Cast(below, DType::kFloat32)), x.dtype())
                           .Reshaped(Joined({stretch.to}, Dims(x.rank() - 1 - stretch.axis, 1)));
  return Add(Mul(Gather(x, below, stretch.axis), Sub(ScalarLike(x, 1), share)),
             Mul(Gather(x, above, stretch.axis), share));
}

void Resize(const Call& call) {
  const bool blends_integers =
      call.String("mode", "nearest") != "nearest" && !ir::IsFloat(call[0].dtype());
  Tensor x = blends_integers ? Cast(call[0], DType::kFloat64) : call[0];
  for (const Stretch& stretch : StretchesOf(call)) {
    if (stretch.from != stretch.to || stretch.scale != 1) x = ResizeAxis(call, x, stretch);
  }
  call.Give(Cast(x, call[0].dtype()));
}

bool IsSupported(const Call& call) {
  return !call.Flag("antialias") &&
         call.String("coordinate_transformation_mode") != "tf_crop_and_resize" &&
         call.String("keep_aspect_ratio_policy", "stretch") == "stretch";
}

constexpr KernelRow kResizeKernels[] = {{op::kResize, Resize, IsSupported},
                                        {op::kUpsample, Resize, IsSupported}};

}  // namespace

KernelTable ResizeKernels() { return kResizeKernels; }

}  // namespace anfer::vm::kernels
