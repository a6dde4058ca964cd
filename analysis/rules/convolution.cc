// Convolutions and pools: operators that slide a window.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

constexpr Failure kChannelsDiffer = {"conv-channels",
                                     "the input has {} channels, but the weights take {}"};
constexpr Failure kWindowTooLarge = {"window",
                                     "a window of {} does not fit in a padded size of {}"};
constexpr Failure kCroppedAway = {"window", "the result would have a size of {}"};

// The window along one spatial axis.
struct Window {
  Size reach;  // The kernel's size once dilated.
  int64_t stride;
  int64_t dilation;
  Size before;
  Size after;
};

using WindowList = absl::InlinedVector<Window, 3>;

bool IsChannelsLast(const OpContext& op) {
  return op.id() == op::kMsNhwcConv || op.id() == op::kMsNhwcFusedConv ||
         op.id() == op::kMsNhwcMaxPool || op.Flag("channels_last");
}

// An operand's shape as [N, C, spatial...].
Shape ChannelsFirst(const OpContext& op, Shape shape) {
  if (IsChannelsLast(op)) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

Shape InOwnLayout(const OpContext& op, Shape shape) {
  if (IsChannelsLast(op)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

Integers PerAxis(OpContext& op, std::string_view name, size_t count, int64_t least) {
  const std::span<const int64_t> given = op.Ints(name);
  if (given.empty()) return Integers(count, least);
  if (given.size() != count || *std::min_element(given.begin(), given.end()) < least) {
    op.Refuse("attribute",
              fmt::format("attribute '{}' needs {} numbers of at least {}", name, count, least));
  }
  return {given.begin(), given.end()};
}

std::string_view Padding(OpContext& op) {
  return op.Choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
}

WindowList Windows(OpContext& op, const Shape& kernel) {
  const size_t count = kernel.size();
  const Integers strides = PerAxis(op, "strides", count, 1);
  const Integers dilations = PerAxis(op, "dilations", count, 1);
  const Integers pads =
      Padding(op) == "NOTSET" ? PerAxis(op, "pads", 2 * count, 0) : Integers(2 * count);
  WindowList windows;
  for (size_t at = 0; at < count; ++at) {
    windows.push_back({(kernel[at] - 1) * dilations[at] + 1, strides[at], dilations[at], pads[at],
                       pads[at + count]});
  }
  return windows;
}

// The weights' spatial sizes, which the attribute repeats.
Shape KernelOf(OpContext& op, const Shape& weights) {
  Shape kernel = Part(weights, 2, static_cast<int>(weights.size()));
  if (op.Length("kernel_shape") == 0) return kernel;
  const Integers listed = PerAxis(op, "kernel_shape", kernel.size(), 1);
  for (size_t at = 0; at < kernel.size(); ++at)
    kernel[at] = op.RequireEqual(kernel[at], listed[at]);
  return kernel;
}

Size ConvolvedSize(OpContext& op, Size size, const Window& window) {
  if (Padding(op).starts_with("SAME")) {
    // Runtimes never pad by a negative amount, which an empty kernel would need.
    const bool has_kernel = !window.reach.known() || op.Assume(window.reach >= 1);
    return has_kernel ? CeilDiv(size, window.stride) : Size();
  }
  // The numbers are summed first, so that few formulas are made on the way.
  const Size padding = window.before + window.after;
  const Size shortfall = window.reach - padding;
  op.Require(shortfall <= size, kWindowTooLarge, [&] {
    return Shape{window.reach, size + padding};
  });
  return (size + (window.stride - shortfall)) / window.stride;
}

int ConvolutionRank(OpContext& op, int weights) {
  return static_cast<int>(op.ShapeOfAtLeast(op.In(0).has_rank ? 0 : weights, 3).size());
}

void ReturnConvolution(OpContext& op, int weights_input, int bias_input) {
  const int rank = ConvolutionRank(op, weights_input);
  Shape shape = ChannelsFirst(op, op.ShapeOf(0, rank));
  Shape weights = op.ShapeOf(weights_input, rank);
  if (op.id() == op::kMsNhwcConv) weights = ChannelsFirst(op, weights);
  const int64_t groups = op.Positive("group", 1);
  op.RequireEqual(shape[1], weights[1] * groups, kChannelsDiffer);
  op.RequireMultiple(weights[0], groups);
  if (bias_input > 0) op.RequireShape(bias_input, {weights[0]});
  shape[1] = weights[0];
  const WindowList windows = Windows(op, KernelOf(op, weights));
  for (int axis = 2; axis < rank; ++axis) {
    shape[axis] = ConvolvedSize(op, shape[axis], windows[axis - 2]);
  }
  op.Return(InOwnLayout(op, std::move(shape)));
}

void InferConv(OpContext& op) { ReturnConvolution(op, 1, 2); }
void InferConvInteger(OpContext& op) { ReturnConvolution(op, 1, 0); }
void InferQLinearConv(OpContext& op) { ReturnConvolution(op, 3, 8); }
void InferDeformConv(OpContext& op) { ReturnConvolution(op, 1, 3); }

Size TransposedSize(OpContext& op, Size size, const Window& window, int64_t extra) {
  if (Padding(op).starts_with("SAME")) {
    // ONNX Runtime never pads by a negative amount, so it may fall short of the specification.
    return op.Assume(window.stride <= window.reach + extra) ? size * window.stride : Size();
  }
  const Size result =
      (size - 1) * window.stride + window.reach + extra - window.before - window.after;
  op.Require(result >= 1, kCroppedAway, {result});
  return result;
}

void ReadPads(OpContext& op, int input, WindowList& windows) {
  if (!op.Has(input) || Padding(op) != "NOTSET") OpContext::GiveUp();
  const auto count = std::ssize(windows);
  op.RequireShape(input, {2 * count});
  for (int64_t at = 0; at < count; ++at) {
    windows[at].before = op.In(input).Element(at);
    windows[at].after = op.In(input).Element(at + count);
  }
}

void InferConvTranspose(OpContext& op) {
  if (op.HasAttribute("pads") && Padding(op) != "NOTSET") {
    op.Refuse("attribute", "attributes 'pads' and 'auto_pad' cannot both be given");
  }
  const int rank = ConvolutionRank(op, 1);
  Shape shape = op.ShapeOf(0, rank);
  const Shape weights = op.ShapeOf(1, rank);
  op.RequireEqual(shape[1], weights[0], kChannelsDiffer);
  shape[1] = weights[1] * op.Positive("group", 1);
  const bool has_pads_operand = op.id() == op::kMsConvTransposeWithDynamicPads;
  op.RequireShape(has_pads_operand ? 3 : 2, {shape[1]});
  WindowList windows = Windows(op, KernelOf(op, weights));
  if (has_pads_operand) ReadPads(op, 2, windows);
  const Integers extras = PerAxis(op, "output_padding", rank - 2, 0);
  // Some exporters list the batch and the channels too.
  const size_t listed = op.Length("output_shape") == rank ? rank : rank - 2;
  const Integers asked = PerAxis(op, "output_shape", listed, 0);
  for (int axis = 2; axis < rank; ++axis) {
    shape[axis] = op.Length("output_shape") > 0
                      ? asked[listed - rank + axis]
                      : TransposedSize(op, shape[axis], windows[axis - 2], extras[axis - 2]);
  }
  op.Return(std::move(shape));
}

Size PooledSize(OpContext& op, Size size, const Window& window) {
  const std::string_view padding = Padding(op);
  const bool rounds_up = op.Flag("ceil_mode") && window.stride > 1;
  // Under auto_pad, ONNX Runtime pads as if there were no dilation, and rounds up where asked.
  if (padding.starts_with("SAME")) {
    return window.dilation == 1 || window.reach.Is(1) ? CeilDiv(size, window.stride) : Size();
  }
  if (padding == "VALID" && rounds_up) return {};
  const Size slack = size + (window.before + window.after - window.reach);
  if (rounds_up) {
    // No window starts beyond the input and its leading padding.
    const Size count = CeilDiv(slack, window.stride) + 1;
    return Max(count - 1, Min(count, CeilDiv(size + window.before, window.stride)));
  }
  if (window.stride == 1) return slack + 1;
  // Runtimes divide towards zero, so a window that sticks out by less than a stride still counts.
  op.Require(slack > -2 * Size(window.stride), kWindowTooLarge, [&] {
    return Shape{window.reach, slack + window.reach};
  });
  const bool has_window = op.Assume(slack > -Size(window.stride));
  return (has_window ? Max(slack, 0) / window.stride : TruncDiv(slack, window.stride)) + 1;
}

Shape KernelAttribute(OpContext& op) {
  if (op.Length("kernel_shape") == 0) op.Refuse("attribute", "attribute 'kernel_shape' is missing");
  const Integers kernel = PerAxis(op, "kernel_shape", op.Length("kernel_shape"), 1);
  return {kernel.begin(), kernel.end()};
}

void InferPool(OpContext& op) {
  const WindowList windows = Windows(op, KernelAttribute(op));
  Shape shape = ChannelsFirst(op, op.ShapeOf(0, static_cast<int>(windows.size()) + 2));
  for (size_t at = 0; at < windows.size(); ++at) {
    shape[at + 2] = PooledSize(op, shape[at + 2], windows[at]);
  }
  op.Return(1, shape);
  op.Return(InOwnLayout(op, std::move(shape)));
}

void InferGlobalPool(OpContext& op) {
  Shape shape = ChannelsFirst(op, op.ShapeOfAtLeast(0, 2));
  std::fill(shape.begin() + 2, shape.end(), 1);
  op.Return(InOwnLayout(op, std::move(shape)));
}

void InferMaxUnpool(OpContext& op) {
  const WindowList windows = Windows(op, KernelAttribute(op));
  Shape shape = op.ShapeOf(0, static_cast<int>(windows.size()) + 2);
  op.RequireShape(1, shape);
  if (op.Has(2)) {
    op.RequireShape(2, {std::ssize(shape)});
    op.Return(op.Vector(2).value_or(Unknowns(shape.size())));
    return;
  }
  for (size_t at = 0; at < windows.size(); ++at) {
    const Window& window = windows[at];
    shape[at + 2] =
        (shape[at + 2] - 1) * window.stride + window.reach - window.before - window.after;
  }
  op.Return(std::move(shape));
}

void InferCol2Im(OpContext& op) {
  const Shape columns = op.ShapeOf(0, 3);
  const std::optional<Shape> image = op.Vector(1);
  if (!image) return;
  op.RequireShape(2, {std::ssize(*image)});
  const Shape block = op.Vector(2).value_or(Unknowns(image->size()));
  const WindowList windows = Windows(op, block);
  Size blocks = 1;
  for (size_t at = 0; at < windows.size(); ++at) {
    blocks = blocks * ConvolvedSize(op, (*image)[at], windows[at]);
  }
  op.RequireEqual(columns[2], blocks, {kSizesDiffer.code, "there are {} columns for {} blocks"});
  op.Return(Joined({columns[0], op.RequireMultiple(columns[1], Product(block))}, *image));
}

// The state is the last inputs that a later window will need.
void InferCausalConv(OpContext& op) {
  const int64_t state_layout = op.Int("state_channels_last", -1);
  const bool has_own_layout = state_layout != -1 && state_layout != op.Int("channels_last");
  const bool is_extended = op.Int("ndim", 1) != 1 || has_own_layout ||
                           op.Int("state_window") != 0 || op.Int("state_length") != 0 ||
                           op.Int("input_channels") != 0;
  if (op.id() == op::kCausalConvWithState) op.Choice("activation", "none silu swish");
  if (is_extended) return;
  // Channels that come last may take several axes.
  const bool is_last = IsChannelsLast(op);
  const Shape x = is_last ? op.ShapeOfAtLeast(0, 3) : op.ShapeOf(0, 3);
  const Shape weights = op.ShapeOf(1, 3);
  const Size given = is_last ? Product(Part(x, 2, op.In(0).rank())) : x[1];
  const Size channels = op.RequireEqual(given, weights[0], kChannelsDiffer);
  Shape state = is_last ? x : Shape{x[0], channels, Size()};
  state[is_last ? 1 : 2] = (weights[2] - 1) * op.Positive("dilation", 1);
  op.RequireShape(2, {channels});
  op.RequireShape(3, state);
  op.Return(x);
  op.Return(1, state);
}

// The tokens of all sequences lie on one axis, which offsets divide.
void InferVarlenCausalConv(OpContext& op) {
  const Shape x = op.ShapeOf(0, 2);
  const Shape weights = op.ShapeOf(1, 3);
  const Size channels = op.RequireEqual(x[1], weights[0], kChannelsDiffer);
  const Shape state = {op.ShapeOf(2, 1)[0] - 1, channels,
                       (weights[2] - 1) * op.Positive("dilation", 1)};
  op.RequireShape(3, {channels});
  op.RequireShape(4, state);
  op.Return({x[0], channels});
  op.Return(1, state);
  op.Return(2, {state[0], op.Int("state_update_capacity"), channels});
}

// A fourth operand is added to the result.
void InferConvWithSum(OpContext& op) {
  InferConv(op);
  const Shape& shape = op.Out().shape;
  // An empty result reads no operand.
  for (int axis = 0; axis < op.In(3).rank() && op.In(3).rank() == std::ssize(shape); ++axis) {
    const Size given = op.In(3).shape[axis];
    op.Require(given == shape[axis] || IsEmpty(shape), kSizesDiffer, {given, shape[axis]});
  }
}

// Pads the channels to whole blocks, which are of 8 or 16 as the processor decides.
void InferReorderInput(OpContext& op) {
  Shape shape = ChannelsFirst(op, op.ShapeOf(0, 4));
  op.RequireMultiple(shape[1], 4);
  const Size most = CeilDiv(shape[1], 16) * 16;
  shape[1] = most.SameAs(CeilDiv(shape[1], 8) * 8) ? most : Size();
  op.Return(std::move(shape));
}

void InferReorderOutput(OpContext& op) {
  constexpr Failure kTooFewChannels = {kChannelsDiffer.code, "cannot take {} of {} channels"};
  Shape shape = op.ShapeOf(0, 4);
  const Size channels = op.Positive("channels");
  op.Require(channels <= shape[1], kTooFewChannels, {channels, shape[1]});
  shape[1] = channels;
  op.Return(InOwnLayout(op, std::move(shape)));
}

constexpr OpRule kConvolutionRules[] = {
    {op::kConv, InferConv},
    {op::kConvInteger, InferConvInteger},
    {op::kQLinearConv, InferQLinearConv},
    {op::kDeformConv, InferDeformConv},
    {op::kConvTranspose, InferConvTranspose},
    {op::kAveragePool, InferPool},
    {op::kLpPool, InferPool},
    {op::kMaxPool, InferPool},
    {op::kGlobalAveragePool, InferGlobalPool},
    {op::kGlobalLpPool, InferGlobalPool},
    {op::kGlobalMaxPool, InferGlobalPool},
    {op::kMaxUnpool, InferMaxUnpool},
    {op::kCol2Im, InferCol2Im},
    {op::kCausalConvWithState, InferCausalConv},
    {op::kMsCausalConvWithState, InferCausalConv},
    {op::kMsFusedConv, InferConvWithSum},
    {op::kMsNhwcConv, InferConv},
    {op::kMsNhwcFusedConv, InferConv},
    {op::kMsQLinearConv, InferQLinearConv},
    {op::kMsNhwcMaxPool, InferPool},
    {op::kMsQLinearAveragePool, InferPool},
    {op::kMsQLinearGlobalAveragePool, InferGlobalPool},
    {op::kMsConvTransposeWithDynamicPads, InferConvTranspose},
    {op::kMsMaxpoolWithMask, InferPool},
    {op::kMsVarlenCausalConvWithState, InferVarlenCausalConv},
    {op::kNchwcConv, InferConvWithSum},
    {op::kNchwcAveragePool, InferPool},
    {op::kNchwcMaxPool, InferPool},
    {op::kNchwcGlobalAveragePool, InferGlobalPool},
    {op::kNchwcGlobalMaxPool, InferGlobalPool},
    {op::kNchwcReorderInput, InferReorderInput},
    {op::kNchwcReorderOutput, InferReorderOutput},
};

}  // namespace

std::span<const OpRule> ConvolutionRules() { return kConvolutionRules; }

}  // namespace anfer::analysis
