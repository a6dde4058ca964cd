// Fourier transforms and their windows.

#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

constexpr Failure kFrameTooLong = {"window", "a frame of {} does not fit in a signal of {}"};
constexpr Failure kWrongParts = {
    "size-mismatch", "the last axis has {} parts, but this one-sided transform takes {}"};

void InferWindow(OpContext& op) {
  op.Return({op.Single(0)}).dtype = op.DTypeAttribute("output_datatype", ir::DType::kFloat32);
}

void InferMelWeightMatrix(OpContext& op) {
  op.Return({op.Single(1) / 2 + 1, op.Single(0)}).dtype =
      op.DTypeAttribute("output_datatype", ir::DType::kFloat32);
}

// The last axis holds a real number or a complex one.
void InferDft(OpContext& op) {
  Shape shape = op.ShapeOfAtLeast(0, 2);
  const bool is_half = op.Flag("onesided");
  const bool is_inverse = op.Flag("inverse");
  const Size given = op.version() < 20 ? op.Int("axis", 1) : op.Has(2) ? op.Single(2) : -2;
  if (is_half) op.RequireEqual(shape.back(), is_inverse ? 2 : 1, kWrongParts);
  if (given.number()) {
    const int axis = op.Axis(*given.number(), op.In(0).rank());
    if (axis == op.In(0).rank() - 1) op.Refuse("axis", "the last axis holds parts, not a signal");
    Size& size = shape[axis];
    const Size length = op.Has(1) ? op.Single(1) : is_half && is_inverse ? 2 * (size - 1) : size;
    size = is_half && !is_inverse ? length / 2 + 1 : length;
  } else if (is_half || op.Has(1)) {
    shape = Unknowns(shape.size());
  }
  shape.back() = is_half && is_inverse ? 1 : 2;
  op.Return(std::move(shape));
}

void InferStft(OpContext& op) {
  op.Return({Size(), Size(), Size(), 2});
  const Shape& signal = op.ShapeOfAtLeast(0, 2);
  const Size frame = op.RequireEqual(op.Has(3) ? op.Single(3) : Size(), op.ShapeOf(2, 1)[0]);
  op.Require(frame <= signal[1], kFrameTooLong, {frame, signal[1]});
  op.Return({signal[0], (signal[1] - frame) / op.Single(1) + 1,
             op.Flag("onesided", true) ? frame / 2 + 1 : frame, 2});
}

constexpr OpRule kSignalRules[] = {
    {op::kBlackmanWindow, InferWindow},
    {op::kHammingWindow, InferWindow},
    {op::kHannWindow, InferWindow},
    {op::kMelWeightMatrix, InferMelWeightMatrix},
    {op::kDFT, InferDft},
    {op::kSTFT, InferStft},
};

}  // namespace

std::span<const OpRule> SignalRules() { return kSignalRules; }

}  // namespace anfer::analysis
