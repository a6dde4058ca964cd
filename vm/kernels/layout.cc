// Operators that rearrange elements without reading them.

#include <algorithm>
#include <cstring>
#include <vector>

#include "vm/kernels/ops.h"

namespace anfer::vm::kernels {
namespace {

Dims Required(std::optional<Dims> values, std::string_view name) {
  if (!values) Fail("'{}' is missing", name);
  return *std::move(values);
}

// A position between axes or elements, clamped as Python's slices do.
int64_t Clamped(int64_t position, int64_t extent, int64_t lowest, int64_t highest) {
  return std::max(lowest, std::min(position < 0 ? position + extent : position, highest));
}

void Shape(const Call& call) {
  const int64_t rank = call[0].rank();
  const int64_t start = Clamped(call.Int("start", 0), rank, 0, rank);
  call.Give(Tensor::OfIntegers(
      Part(call[0].dims(), start, Clamped(call.Int("end", rank), rank, start, rank))));
}

void Reshape(const Call& call) { call.Give(call[0].Reshaped(ReshapedDims(call))); }
void Squeeze(const Call& call) { call.Give(call[0].Reshaped(SqueezedDims(call))); }
void Unsqueeze(const Call& call) { call.Give(call[0].Reshaped(UnsqueezedDims(call))); }

void RunSlice(const Call& call) {
  const Tensor view = SliceView(call);
  call.Give(Strided(view, view.dims(), view.strides()));
}

Dims PermutationOf(const Call& call) {
  Dims reversed = AxisRange(0, call[0].rank());
  std::reverse(reversed.begin(), reversed.end());
  return call.Ints("perm").value_or(reversed);
}

void RunTranspose(const Call& call) { call.Give(Transpose(call[0], PermutationOf(call))); }

Tensor Permuted(const Tensor& x, const Dims& permutation) {
  if (std::ssize(permutation) != x.rank()) {
    Fail("a permutation of {} axes does not fit {}", permutation.size(), x.TypeText());
  }
  const Dims old_strides = x.strides();
  Dims dims;
  Dims strides;
  for (const int64_t axis : Axes(permutation, x.rank())) {
    dims.push_back(x.dims()[axis]);
    strides.push_back(old_strides[axis]);
  }
  return x.StridedView(x.dtype(), x.data(), dims, strides);
}

void Flatten(const Call& call) {
  const Tensor& x = call[0];
  const int64_t given = call.Int("axis", 1);
  const int64_t axis = given == x.rank() ? given : Axis(given, x.rank());
  call.Give(x.Reshaped({Product(x.dims(), 0, axis), Product(x.dims(), axis, x.rank())}));
}

void RunConcat(const Call& call) {
  std::vector<Tensor> parts;
  for (size_t i = 0; i < call.input_count(); ++i) parts.push_back(call[i]);
  call.Give(Concat(parts, Axis(call.Int("axis", 1), call[0].rank())));
}

void Split(const Call& call) {
  const int64_t axis = Axis(call.Int("axis", 0), call[0].rank());
  const int64_t extent = call[0].dims()[axis];
  const auto parts = static_cast<int64_t>(call.output_count());
  if (parts == 0) Fail("needs an output");
  Dims lengths = call.Ints("split", 1).value_or(Dims());
  if (lengths.empty()) {
    if (extent % parts != 0 && !call.HasAttribute("num_outputs")) {
      Fail("cannot split {} evenly into {}", extent, parts);
    }
    lengths.assign(parts, (extent + parts - 1) / parts);
    lengths.back() = extent - lengths.back() * (parts - 1);
  }
  if (std::ssize(lengths) != parts) Fail("{} lengths for {} outputs", lengths.size(), parts);
  int64_t start = 0;
  for (int64_t i = 0; i < parts; start += lengths[i++])
    call.Give(Slice(call[0], axis, start, lengths[i]), i);
  if (start != extent) Fail("the lengths add up to {}, not {}", start, extent);
}

void Tile(const Call& call) {
  const Tensor& x = call[0];
  const Dims repeats = IntegersOf(call[1]);
  if (std::ssize(repeats) != x.rank()) Fail("{} repeats for {}", repeats.size(), x.TypeText());
  const Dims strides = StridesOf(x.dims());
  Dims dims;
  Dims paired_dims;
  Dims paired_strides;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    dims.push_back(SizeProduct(repeats[axis], x.dims()[axis]));
    paired_dims.insert(paired_dims.end(), {repeats[axis], x.dims()[axis]});
    paired_strides.insert(paired_strides.end(), {0, strides[axis]});
  }
  call.Give(Strided(x, paired_dims, paired_strides).Reshaped(dims));
}

Tensor PadAxis(const Tensor& x, int64_t axis, int64_t before, int64_t after, std::string_view mode,
               const Tensor& fill) {
  if (mode == "constant") {
    const auto margin = [&](int64_t length) {
      Dims dims = x.dims();
      dims[axis] = length;
      return Expand(fill, dims);
    };
    return Concat({{margin(before), x, margin(after)}}, axis);
  }
  const int64_t extent = x.dims()[axis];
  if (extent == 0) Fail("cannot pad an empty axis in mode '{}'", mode);
  if (mode != "edge" && mode != "reflect" && mode != "wrap") Fail("unknown mode '{}'", mode);
  const int64_t period = mode == "wrap" ? extent : std::max<int64_t>(2 * extent - 2, 1);
  Tensor sources = Iota(-before, before + extent + after);
  for (int64_t& source : std::span(sources.mutable_data<int64_t>(), sources.count())) {
    source = mode == "edge" ? std::clamp<int64_t>(source, 0, extent - 1)
                            : (source % period + period) % period;
    if (source >= extent) source = period - source;
  }
  return Gather(x, sources, axis);
}

void Pad(const Call& call) {
  Tensor x = call[0];
  const Dims pads = Required(call.Ints(call.version() < 2 ? "paddings" : "pads", 1), "pads");
  const Dims axes = Axes(call.Ints("axes", 3).value_or(AxisRange(0, x.rank())), x.rank());
  if (pads.size() != 2 * axes.size()) Fail("{} pads for {} axes", pads.size(), axes.size());
  const Tensor fill = call.Has(2)                  ? call[2].Reshaped({})
                      : call.HasAttribute("value") ? ScalarLike(x, call.Float("value", 0))
                                                   : Tensor::Zeros(x.dtype(), {});
  const std::string_view mode = call.String("mode", "constant");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t before = Modest(pads[i], INT64_MIN, "a pad");
    const int64_t after = Modest(pads[i + axes.size()], INT64_MIN, "a pad");
    const auto crop = [&] {
      const int64_t start = std::max<int64_t>(-before, 0);
      x = Slice(x, axes[i], start, x.dims()[axes[i]] - start + std::min<int64_t>(after, 0));
    };
    // The other modes repeat only what cropping leaves.
    if (mode != "constant") crop();
    if (before > 0 || after > 0) {
      x = PadAxis(x, axes[i], std::max<int64_t>(before, 0), std::max<int64_t>(after, 0), mode,
                  fill);
    }
    if (mode == "constant") crop();
  }
  call.Give(x);
}

void DepthToSpace(const Call& call) {
  const Dims& d = call.Ranked(0, 4, 4).dims();
  const int64_t block = Modest(call.Int("blocksize"), 1, "the block size");
  const int64_t depth = d[1] / (block * block);
  const Tensor moved =
      call.String("mode", "DCR") == "DCR"
          ? Transpose(call[0].Reshaped({d[0], block, block, depth, d[2], d[3]}), {0, 3, 4, 1, 5, 2})
          : Transpose(call[0].Reshaped({d[0], depth, block, block, d[2], d[3]}),
                      {0, 1, 4, 2, 5, 3});
  call.Give(moved.Reshaped({d[0], depth, d[2] * block, d[3] * block}));
}

void SpaceToDepth(const Call& call) {
  const Dims& d = call.Ranked(0, 4, 4).dims();
  const int64_t block = Modest(call.Int("blocksize"), 1, "the block size");
  const Tensor moved = Transpose(
      call[0].Reshaped({d[0], d[1], d[2] / block, block, d[3] / block, block}),
      call.String("mode", "DCR") == "DCR" ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4});
  call.Give(moved.Reshaped({d[0], d[1] * block * block, d[2] / block, d[3] / block}));
}

constexpr KernelRow kLayoutKernels[] = {
    {op::kConcat, RunConcat},
    {{op::kDepthToSpace, 1, 28}, DepthToSpace},
    {op::kExpand,
     [](const Call& call) {
       call.Give(Expand(call[0], BroadcastDims(call[0].dims(), IntegersOf(call[1]))));
     }},
    {op::kFlatten, Flatten},
    {op::kPad, Pad},
    {op::kReshape, Reshape},
    {op::kShape, Shape},
    {op::kSize, [](const Call& call) { call.Give(Tensor::OfInteger(call[0].count())); }},
    {op::kSlice, RunSlice},
    {{op::kSpaceToDepth, 1, 28}, SpaceToDepth},
    {op::kSplit, Split},
    {op::kSqueeze, Squeeze},
    {op::kTile, Tile},
    {op::kTranspose, RunTranspose},
    {op::kUnsqueeze, Unsqueeze},
};

}  // namespace

Dims ReshapedDims(const Call& call) {
  const Tensor& x = call[0];
  Dims dims = Required(call.Ints("shape", 1), "shape");
  int64_t known = 1;
  int64_t* open = nullptr;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] == 0 && !call.Flag("allowzero")) dims[axis] = x.dims()[Axis(axis, x.rank())];
    if (dims[axis] == -1 && open == nullptr) {
      open = &dims[axis];
    } else {
      known = SizeProduct(known, dims[axis]);
    }
  }
  if (open != nullptr) {
    if (known <= 0) Fail("the size for -1 is not determined for {}", x.TypeText());
    *open = x.count() / known;
  }
  return dims;
}

Dims SqueezedDims(const Call& call) {
  const Tensor& x = call[0];
  Dims axes = call.Ints("axes", 1).value_or(Dims());
  for (int64_t& axis : axes) axis = Axis(axis, x.rank());
  Dims dims;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool named = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (named && x.dims()[axis] != 1) Fail("cannot squeeze axis {} of {}", axis, x.TypeText());
    if (axes.empty() ? x.dims()[axis] != 1 : !named) dims.push_back(x.dims()[axis]);
  }
  return dims;
}

Dims UnsqueezedDims(const Call& call) {
  Dims axes = Required(call.Ints("axes", 1), "axes");
  axes = Axes(axes, call[0].rank() + std::ssize(axes));
  std::sort(axes.begin(), axes.end());
  Dims dims = call[0].dims();
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return dims;
}

Tensor SliceView(const Call& call) {
  const Tensor& x = call[0];
  const Dims starts = Required(call.Ints("starts", 1), "starts");
  const Dims ends = Required(call.Ints("ends", 2), "ends");
  const Dims axes = Axes(call.Ints("axes", 3).value_or(AxisRange(0, std::ssize(starts))), x.rank());
  const Dims steps = call.Ints("steps", 4).value_or(Dims(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    Fail("starts, ends, axes and steps differ in length");
  }
  Dims dims = x.dims();
  Dims strides = x.strides();
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = dims[axes[i]];
    if (steps[i] == 0) Fail("a step is 0");
    if (extent == 0) continue;
    const int64_t step = std::clamp(steps[i], -extent, extent);
    const int64_t highest = step > 0 ? extent : extent - 1;
    const int64_t start = Clamped(starts[i], extent, 0, highest);
    const int64_t end = Clamped(ends[i], extent, step > 0 ? 0 : -1, highest);
    dims[axes[i]] = std::max<int64_t>((end - start + step + (step > 0 ? -1 : 1)) / step, 0);
    offset += start * strides[axes[i]];
    strides[axes[i]] *= step;
  }
  // An empty slice may start beyond the memory.
  if (std::find(dims.begin(), dims.end(), 0) != dims.end()) offset = 0;
  return x.StridedView(x.dtype(), x.data() + offset * WidthOf(x), dims, strides);
}

Tensor TransposeView(const Call& call) { return Permuted(call[0], PermutationOf(call)); }

Tensor Strided(const Tensor& x, Dims dims, const Dims& strides, int64_t start) {
  const int64_t width = WidthOf(x);
  return DenseCopy(x.dtype(), x.data() + start * width, std::move(dims), strides);
}

Tensor Transpose(const Tensor& x, const Dims& permutation) {
  const Tensor view = Permuted(x, permutation);
  const Dims order = Axes(permutation, x.rank());
  return std::is_sorted(order.begin(), order.end()) ? x : Strided(x, view.dims(), view.strides());
}

Tensor SwapAxes(const Tensor& x, int64_t a, int64_t b) {
  Dims order = AxisRange(0, x.rank());
  std::swap(order[Axis(a, x.rank())], order[Axis(b, x.rank())]);
  return Transpose(x, order);
}

Tensor Expand(const Tensor& x, const Dims& dims) {
  return dims == x.dims() ? x : Strided(x, dims, BroadcastStrides(x.dims(), dims));
}

Tensor Slice(const Tensor& x, int64_t axis, int64_t start, int64_t length) {
  axis = Axis(axis, x.rank());
  Dims dims = x.dims();
  if (start < 0 || length < 0 || length > dims[axis] - start) {
    Fail("axis {} of {} has no {} elements from {} on", axis, x.TypeText(), length, start);
  }
  if (std::exchange(dims[axis], length) == length) return x;
  const Dims strides = StridesOf(x.dims());
  return Strided(x, dims, strides, start * strides[axis]);
}

Tensor Concat(std::span<const Tensor> parts, int64_t axis) {
  axis = Axis(axis, parts[0].rank());
  Dims dims = parts[0].dims();
  int64_t extent = 0;
  for (const Tensor& part : parts) {
    CheckSameType(parts[0], part);
    if (part.rank() == parts[0].rank()) dims[axis] = part.dims()[axis];
    if (part.dims() != dims) {
      Fail("cannot join {} and {} along axis {}", parts[0].TypeText(), part.TypeText(), axis);
    }
    extent = SizeSum(extent, dims[axis]);
  }
  dims[axis] = extent;
  Tensor result = Tensor::Uninitialized(parts[0].dtype(), dims);
  const int64_t inner = Product(dims, axis + 1, result.rank()) * WidthOf(result);
  std::byte* out = result.mutable_data();
  if (inner == 8 && extent == std::ssize(parts) &&
      std::all_of(parts.begin(), parts.end(),
                  [&](const Tensor& part) { return part.dims()[axis] == 1; })) {
    // Single elements take turns, as when columns are stacked.
    for (int64_t at = 0; at < extent && result.count() > 0; ++at)
      CopyRun(out + at * inner, extent, parts[at].data(), 1, parts[at].byte_size() / inner, inner);
    return result;
  }
  for (int64_t outer = 0; out != result.data() + result.byte_size(); ++outer) {
    for (const Tensor& part : parts) {
      const int64_t bytes = part.dims()[axis] * inner;
      out = std::copy_n(part.data() + outer * bytes, bytes, out);
    }
  }
  return result;
}

KernelTable LayoutKernels() { return kLayoutKernels; }

}  // namespace anfer::vm::kernels
