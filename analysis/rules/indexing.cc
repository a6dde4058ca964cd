// Operators that read or write at given indices.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/rules/op_context.h"
#include "analysis/rules/reals.h"
#include "analysis/rules/shared_rules.h"

namespace anfer::analysis {
namespace {

constexpr Failure kIndicesTooLong = {"index-shape",
                                     "the indices have size {} where the data has {}"};
constexpr Failure kUpdateTooLong = {"index-shape", "cannot write {} positions into a cache of {}"};

// An index counted from the front, or -1 if it is not a number.
int64_t FromFront(Size index, Size size) {
  return (index.number().value_or(0) < 0 ? index + size : index).number().value_or(-1);
}

Shape GatheredShape(OpContext& op, const Shape& data, int axis) {
  return Joined(Joined(Part(data, 0, axis), op.ShapeOf(1)), Part(data, axis + 1, op.In(0).rank()));
}

void InferGather(OpContext& op) {
  const Tensor& data = op.In(0);
  const Tensor& indices = op.In(1);
  const int axis = op.Axis(op.Int("axis"), static_cast<int>(op.ShapeOfAtLeast(0, 1).size()));
  Tensor& result = op.Return(GatheredShape(op, data.shape, axis));
  // The indices are checked even if the other axes leave nothing to copy.
  RequireIndicesWithin(op, indices.FindExtent(), data.shape[axis], indices.shape);
  result.extent = data.extent.Loosened();
  if (!data.has_contents()) return;
  Integers source;
  ForEachPosition(result, [&](Position at) {
    const Size index = indices.Element(IndexOf(indices, at.subspan(axis, indices.shape.size())));
    source.assign(at.begin(), at.begin() + axis);
    source.push_back(FromFront(index, data.shape[axis]));
    source.insert(source.end(), at.begin() + axis + indices.rank(), at.end());
    result.Append(data, IndexOf(data, source));
  });
}

// Holds the indices of GatherElements or ScatterElements against the data. Returns the axis.
int CheckElementIndices(OpContext& op) {
  const Shape& data = op.ShapeOfAtLeast(0, 1);
  const Shape indices = op.ShapeOf(1, op.In(0).rank());
  const int axis = op.Axis(op.Int("axis"), op.In(0).rank());
  for (int other = 0; other < op.In(0).rank(); ++other) {
    if (other == axis || SurelyAtMost(indices[other], data[other])) continue;
    op.Require(IsEmpty(indices) || indices[other] <= data[other], kIndicesTooLong,
               {indices[other], data[other]});
  }
  RequireIndicesWithin(op, op.In(1).FindExtent(), data[axis], indices);
  return axis;
}

void InferGatherElements(OpContext& op) {
  Tensor& result = op.ReturnLike(1);
  const int axis = CheckElementIndices(op);
  op.Return(op.ShapeOf(1, op.In(0).rank())).extent = op.In(0).extent.Loosened();
  Rearrange(op.In(0), result, [&](Integers& position) {
    position[axis] = FromFront(op.In(1).Element(IndexOf(op.In(1), position)), op.In(0).shape[axis]);
  });
}

// The length of each index of GatherND or ScatterND.
int IndexDepth(OpContext& op, int available) {
  const std::optional<int64_t> depth = op.ShapeOfAtLeast(1, 1).back().number();
  if (!depth) OpContext::GiveUp();
  if (*depth > available) {
    op.Refuse("rank",
              fmt::format("indices of length {} cannot address {} axes", *depth, available));
  }
  return static_cast<int>(*depth);
}

// Each column of the indices addresses one of `sizes`.
void RequireColumnsWithin(OpContext& op, const Shape& sizes, const Shape& result) {
  const Tensor& indices = op.In(1);
  if (sizes.size() == 1) return RequireIndicesWithin(op, indices.FindExtent(), sizes[0], result);
  for (size_t at = 0; at < std::min(indices.columns.size(), sizes.size()); ++at) {
    RequireIndicesWithin(op, indices.columns[at], sizes[at], result);
  }
}

void InferGatherND(OpContext& op) {
  const Shape& data = op.ShapeOfAtLeast(0, 1);
  Shape indices = op.ShapeOfAtLeast(1, 1);
  const int rank = op.In(0).rank();
  if (op.Int("batch_dims") < 0) op.Refuse("attribute", "attribute 'batch_dims' cannot be negative");
  const int batch = op.Axis(op.Int("batch_dims"), std::min(rank, op.In(1).rank()));
  const int depth = IndexDepth(op, rank - batch);
  indices.pop_back();
  Tensor& result = op.Return(Joined(indices, Part(data, batch + depth, rank)));
  RequireColumnsWithin(op, Part(data, batch, batch + depth), result.shape);
}

// Writes a vector's elements at known places.
void ScatterContents(OpContext& op, Tensor& result) {
  const std::optional<Integers> places = op.Numbers(1);
  const int64_t count = result.TrackedCount().value_or(0);
  if (!places || result.rank() != 1 || !result.is_integral() || count == 0 ||
      op.String("reduction", "none") != "none") {
    return;
  }
  std::vector<bool> written(count);
  for (int64_t at = 0; at < count; ++at) result.Append(op.In(0), at);
  for (int64_t at = 0; at < std::ssize(*places); ++at) {
    const int64_t place = FromFront((*places)[at], count);
    if (place < 0 || place >= count) continue;
    result.elements[place] = written[place] ? Size() : op.In(2).Element(at);
    written[place] = true;
  }
}

void InferScatterElements(OpContext& op) {
  op.Choice("reduction", "none add mul max min");
  Tensor& result = op.ReturnLike(0);
  if (op.In(1).has_rank) op.RequireShape(2, op.In(1).shape);
  CheckElementIndices(op);
  ScatterContents(op, result);
}

void InferScatterND(OpContext& op) {
  op.Choice("reduction", "none add mul max min");
  Tensor& result = op.ReturnLike(0);
  const Shape& data = op.ShapeOfAtLeast(0, 1);
  const int depth = IndexDepth(op, op.In(0).rank());
  const Shape updates =
      Joined(Part(op.ShapeOf(1), 0, op.In(1).rank() - 1), Part(data, depth, op.In(0).rank()));
  op.RequireShape(2, updates);
  RequireColumnsWithin(op, Part(data, 0, depth), updates);
  if (depth == 1) ScatterContents(op, result);
}

void InferTensorScatter(OpContext& op) {
  op.Choice("mode", "linear circular");
  op.ReturnLike(0);
  Shape update = op.ShapeOfAtLeast(0, 2);
  const int axis = op.Axis(op.Int("axis", -2), op.In(0).rank());
  const Size length = op.ShapeOf(1, op.In(0).rank())[axis];
  op.Require(length <= update[axis], kUpdateTooLong, {length, update[axis]});
  update[axis] = length;
  op.RequireShape(1, update);
  op.RequireShape(2, {update[0]});
}

void InferOneHot(OpContext& op) {
  Shape shape = op.ShapeOf(0);
  const int axis = op.Axis(op.Int("axis", -1), op.In(0).rank() + 1);
  const Tensor& given = op.In(1);
  Size depth = op.Single(1);
  if (!given.is_integral()) {
    depth = Reals(op, given.dtype).ToInteger(given.RealAt(0), Rounding::kTowardsZero);
  }
  op.RequireShape(2, {2});
  shape.insert(shape.begin() + axis, depth);
  op.Return(std::move(shape));
}

// Data of 2 or 4 bits may be packed into uint8, along the last axis. An index that is out of
// range gives zeros.
void InferGatherBlockQuantized(OpContext& op) {
  Shape data = op.ShapeOfAtLeast(0, 1);
  const int axis = op.Axis(op.Int("gather_axis"), op.In(0).rank());
  if (op.In(0).dtype == ir::DType::kUnknown) data.back() = {};
  if (op.In(0).dtype == ir::DType::kUInt8) data.back() = data.back() * (8 / op.Positive("bits", 4));
  op.Return(GatheredShape(op, data, axis));
}

constexpr OpRule kIndexingRules[] = {
    {op::kGather, InferGather},
    {op::kGatherElements, InferGatherElements},
    {op::kGatherND, InferGatherND},
    {op::kMsGatherND, InferGatherND},
    {op::kMsGatherBlockQuantized, InferGatherBlockQuantized},
    {op::kScatter, InferScatterElements},
    {op::kScatterElements, InferScatterElements},
    {op::kScatterND, InferScatterND},
    {op::kTensorScatter, InferTensorScatter},
    {{op::kOneHot, 1, 28}, InferOneHot},
};

}  // namespace

std::span<const OpRule> IndexingRules() { return kIndexingRules; }

}  // namespace anfer::analysis
