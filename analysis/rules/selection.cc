// Operators that pick elements by their values, so that many sizes depend on the data.

#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

constexpr Failure kTooFew = {"topk", "cannot take {} of {} elements"};

void InferNonZero(OpContext& op) {
  const Tensor& x = op.In(0);
  const Extent extent = x.FindExtent();
  Size count;
  if (SurelyAtMost(1, extent.lowest) || SurelyAtMost(extent.highest, -1)) {
    count = x.count();
  } else if (extent.is_uniform() && extent.lowest.Is(0)) {
    count = 0;
  } else if (!x.elements.empty()) {
    count = 0;
    for (const Size element : x.elements) {
      count = element.has_data() ? Size() : count + Indicator(element != 0);
    }
  }
  // For rank 0 the specification gives no rows, and ONNX Runtime one.
  const Size rows = x.has_rank && x.rank() > 0 ? x.rank() : Size();
  Tensor& result = op.Return({rows, count.known() ? count : op.Fresh("nonzero_count", x.count())});
  if (x.rank() != 1) return;
  const bool takes_all = count.SameAs(x.shape[0]);
  result.extent = {0, x.shape[0] - 1, takes_all, takes_all};
  for (int64_t at = 0; at < x.TrackedCount().value_or(0) && count.number(); ++at) {
    if (SurelyDiffer(x.Element(at), 0)) result.elements.emplace_back(at);
  }
}

void InferCompress(OpContext& op) {
  // ONNX Runtime flattens a condition of any rank.
  const Size flags = op.In(1).count();
  const bool has_axis = op.HasAttribute("axis");
  Shape shape = has_axis ? op.ShapeOf(0) : Shape{op.In(0).count()};
  Size& size = shape[op.Axis(op.Int("axis"), static_cast<int>(shape.size()))];
  Size count;
  if (!op.In(1).elements.empty() && SurelyAtMost(flags, size)) {
    count = 0;
    for (const Size flag : op.In(1).elements) count = count + flag;
  }
  size =
      count.known() ? count : op.Fresh("selected_count", size.known() ? Min(size, flags) : flags);
  op.Return(std::move(shape));
}

void InferUnique(OpContext& op) {
  for (const int output : {1, 2, 3}) op.Return(output, Unknowns(1));
  Shape shape = op.HasAttribute("axis") ? op.ShapeOf(0) : Shape{op.In(0).count()};
  Size& size = shape[op.Axis(op.Int("axis"), static_cast<int>(shape.size()))];
  op.Return(2, {size});
  size = op.Fresh("unique_count", size, SurelyAtMost(1, Product(shape)) ? 1 : 0);
  op.Return(1, {size});
  op.Return(3, {size});
  op.Return(std::move(shape));
}

void InferTopK(OpContext& op) {
  Shape shape = op.ShapeOfAtLeast(0, 1);
  Size& size = shape[op.Axis(op.Int("axis", -1), op.In(0).rank())];
  const Size k = op.version() < 10 ? op.Int("k") : op.Single(1);
  op.Require(k <= size, kTooFew, {k, size});
  size = k.known() && !k.has_data() ? k : op.Fresh("top_count", size);
  op.Return(0, shape);
  op.Return(1, shape);
}

void InferNonMaxSuppression(OpContext& op) {
  const Shape scores = op.ShapeOf(1, 3);
  op.RequireShape(0, {scores[0], scores[2], 4});
  const Size limit = op.Has(2) ? op.In(2).Element(0) : 0;
  const Size each = limit.known() && !limit.has_data() ? Min(Max(limit, 0), scores[2]) : scores[2];
  op.Return({op.Fresh("box_count", scores[0] * scores[1] * each), 3});
}

// ONNX Runtime's form takes a vector, and gives its outputs in another order.
void InferUniqueOfVector(OpContext& op) {
  const Size size = op.ShapeOf(0, 1)[0];
  const Size count = op.Fresh("unique_count", size, SurelyAtMost(1, size) ? 1 : 0);
  op.Return({count});
  op.Return(1, {size});
  op.Return(2, {count});
}

constexpr OpRule kSelectionRules[] = {
    {op::kNonZero, InferNonZero},
    {{op::kCompress, 1, 28}, InferCompress},
    {{op::kUnique, 1, 28}, InferUnique},
    {op::kTopK, InferTopK},
    {op::kNonMaxSuppression, InferNonMaxSuppression},
    {op::kMsUnique, InferUniqueOfVector},
};

}  // namespace

std::span<const OpRule> SelectionRules() { return kSelectionRules; }

}  // namespace anfer::analysis
