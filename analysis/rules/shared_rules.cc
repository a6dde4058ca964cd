#include "analysis/rules/shared_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include "analysis/rules/failures.h"

namespace anfer::analysis {
namespace {

constexpr Failure kConcatSizes = {"concat-sizes",
                                  "cannot concatenate: sizes {} and {} differ off the axis"};

// Exporters build the indices of GatherND by putting one column for each axis side by side.
std::vector<Extent> ColumnsOf(std::span<const Tensor* const> parts) {
  constexpr size_t kMaxColumns = 8;
  if (parts.size() > kMaxColumns) return {};
  std::vector<Extent> columns;
  bool says_something = false;
  for (const Tensor* part : parts) {
    if (!part->has_rank || !part->shape.back().Is(1)) return {};
    says_something |= columns.emplace_back(part->FindExtent()).highest_attained;
  }
  return says_something ? columns : std::vector<Extent>();
}

}  // namespace

void ReturnConcatenated(OpContext& op, std::span<const Tensor* const> parts, int64_t axis) {
  const auto ranked =
      std::find_if(parts.begin(), parts.end(), [](const Tensor* part) { return part->has_rank; });
  if (ranked == parts.end()) return;
  const int rank = (*ranked)->rank();
  axis = op.Axis(axis, rank);
  Shape shape = Unknowns(rank);
  shape[axis] = 0;
  for (const Tensor* part : parts) {
    if (part->has_rank && part->rank() != rank) {
      op.Refuse("rank", fmt::format("cannot concatenate ranks {} and {}", rank, part->rank()));
    }
    shape[axis] = shape[axis] + (part->has_rank ? part->shape[axis] : Size());
    for (int other = 0; other < part->rank(); ++other) {
      if (other == axis) continue;
      shape[other] = op.RequireEqual(shape[other], part->shape[other], kConcatSizes);
    }
  }
  Tensor& result = op.Return(std::move(shape));
  if (op.id() == op::kMsQLinearConcat) return;  // Quantized elements are rescaled.
  if (axis == rank - 1 && rank > 1 && !result.TrackedCount()) result.columns = ColumnsOf(parts);
  Integers inner;
  ForEachPosition(result, [&](Position position) {
    inner.assign(position.begin(), position.end());
    for (const Tensor* part : parts) {
      const std::optional<int64_t> length = part->shape[axis].number();
      if (!length) return;
      if (inner[axis] < *length) return result.Append(*part, IndexOf(*part, inner));
      inner[axis] -= *length;
    }
  });
}

AxisList AxesOrAll(OpContext& op, std::span<const int64_t> given, int rank) {
  if (!given.empty()) return op.Axes(given, rank);
  AxisList all(rank);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Shape MatrixProductShape(OpContext& op, const Shape& a, const Shape& b) {
  if (a.empty() || b.empty()) op.Refuse("rank", "cannot multiply a tensor of rank 0 as a matrix");
  const int a_rank = static_cast<int>(a.size());
  const int b_rank = static_cast<int>(b.size());
  op.RequireEqual(a.back(), b[std::max(b_rank - 2, 0)], kInnerDimsDiffer);
  Shape result = op.Broadcast(Part(a, 0, a_rank - 2), Part(b, 0, b_rank - 2));
  if (a_rank > 1) result.push_back(a[a_rank - 2]);
  if (b_rank > 1) result.push_back(b.back());
  return result;
}

void RequireIndicesWithin(OpContext& op, const Extent& extent, Size size, const Shape& visited) {
  if (!extent.highest_attained && !extent.lowest_attained) return;
  const auto require = [&](Size index, bool is_attained, Condition fits) {
    if (!is_attained || index.has_data() || fits.holds()) return;
    op.Require(IsEmpty(visited) || fits, kIndexOutOfRange, {index, size});
  };
  require(extent.highest, extent.highest_attained, extent.highest < size);
  require(extent.lowest, extent.lowest_attained, extent.lowest >= -size);
}

}  // namespace anfer::analysis
