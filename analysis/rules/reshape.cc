// Operators that keep the elements in order and change only the shape.

#include <algorithm>

#include "absl/algorithm/container.h"
#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

constexpr Failure kCountsDiffer = {"reshape-count", "cannot reshape {} elements into {}"};
constexpr Failure kNoWholeSize = {"reshape-count", "cannot divide {} elements into rows of {}"};
constexpr Failure kBadTarget = {"reshape-target", "{} is no size for a Reshape"};
constexpr Failure kTwoInferred = {"reshape-target", "only one size may be -1"};
constexpr Failure kNothingToCopy = {"reshape-target", "a 0 copies axis {}, which the input lacks"};
constexpr Failure kNotOne = {"squeeze", "cannot remove an axis of size {}"};

// Removes the sizes that both shapes hold, and returns them.
Shape Cancel(Shape& a, Shape& b) {
  Shape common;
  for (size_t at = a.size(); at-- > 0;) {
    if (a[at].number()) continue;
    const auto match = absl::c_find_if(b, [&](Size size) { return size.SameAs(a[at]); });
    if (match == b.end()) continue;
    common.push_back(*match);
    b.erase(match);
    a.erase(a.begin() + static_cast<ptrdiff_t>(at));
  }
  return common;
}

class Reshaper {
 public:
  Reshaper(OpContext& op, Shape target)
      : op_(op),
        input_(op.In(0)),
        copies_zero_(!op.Flag("allowzero")),
        result_(std::move(target)) {}

  Shape Infer() {
    for (int axis = 0; axis < std::ssize(result_); ++axis) ReadNumber(axis);
    const Shape literal = result_;
    for (int axis = 0; axis < std::ssize(result_); ++axis) {
      if (computed_[axis]) ReadFormula(axis, literal);
    }
    Shape from = input_.has_rank ? input_.shape : Shape{input_.count()};
    Shape to = result_;
    const auto is_unknown = [](Size size) { return !size.known(); };
    const auto open = absl::c_find_if(to, is_unknown) - to.begin();
    const auto open_count = absl::c_count_if(to, is_unknown);
    if (open_count > 1) return result_;
    if (open_count == 1) to.erase(to.begin() + open);
    if (open_count == 1) {
      const Condition is_empty = IsEmpty(to);
      const Shape common = Cancel(from, to);
      result_[open] = InferOpenSize(Product(from), Product(to), is_empty, common);
      return result_;
    }
    const Shape common = Cancel(from, to);
    const Condition is_equal = Product(from) == Product(to);
    if (is_equal.holds()) return result_;
    op_.Require(excused_ || IsEmpty(common) || is_equal, kCountsDiffer, [&] {
      return Shape{input_.count(), Product(result_)};
    });
    return result_;
  }

 private:
  Size Copied(int axis) const { return axis < input_.rank() ? input_.shape[axis] : Size(); }
  bool CanCopy(int axis) const {
    return copies_zero_ && (!input_.has_rank || axis < input_.rank());
  }

  void ReadNumber(int axis) {
    Size& size = result_[axis];
    computed_.push_back(size.algebra() != nullptr);
    if (size.Is(-1)) {
      if (has_inferred_) op_.Fail(kTwoInferred);
      has_inferred_ = true;
      size = {};
    } else if (size.Is(0) && copies_zero_) {
      if (!CanCopy(axis)) op_.Fail(kNothingToCopy, {axis});
      size = Copied(axis);
    } else if (size.number().value_or(0) < 0) {
      op_.Fail(kBadTarget, {size});
    }
  }

  // Whether the run would fail if the target on this axis were 0 and copied a size that is not.
  bool ZeroWouldFail(int axis, const Shape& literal) const {
    if (has_inferred_ || !input_.has_rank) return false;
    Condition leaves_empty = false;
    for (int other = 0; other < std::ssize(literal); ++other) {
      if (other == axis) continue;
      const bool may_copy = computed_[other] && CanCopy(other);
      leaves_empty = leaves_empty || (literal[other] <= 0 && (!may_copy || Copied(other) == 0));
      if (!SurelyAtMost(0, literal[other])) return false;
    }
    return Exclusive(literal[axis] == 0 && Copied(axis) != 0,
                     leaves_empty || !IsEmpty(input_.shape));
  }

  // A computed size may happen to be 0, which copies, or -1.
  void ReadFormula(int axis, const Shape& literal) {
    Size& size = result_[axis];
    if (size.SameAs(Copied(axis))) return;
    Condition is_literal = size >= 0;
    if (!is_literal.holds() && (size.has_local() || size.has_data())) {
      size = {};
      return;
    }
    if (!is_literal.holds() && has_inferred_) {
      op_.Require(is_literal, kBadTarget, {size});
      is_literal = true;
    }
    if (copies_zero_ && !CanCopy(axis)) {
      op_.Require(size != 0, kNothingToCopy, {axis});
    } else if (copies_zero_ && !SurelyDiffer(size, 0) && !Exclusive(size == 0, Copied(axis) != 0) &&
               !ZeroWouldFail(axis, literal)) {
      is_literal = size.has_data() ? Condition() : is_literal && size != 0;
    }
    if (op_.Assume(is_literal)) {
      excused_ = excused_ || !is_literal;
    } else {
      size = {};
    }
  }

  // The one size that is -1 or not known. `count` and `row` lack the `common` factors.
  Size InferOpenSize(Size count, Size row, Condition row_is_empty, const Shape& common) {
    if (!has_inferred_ && !row_is_empty.fails()) return {};
    const auto sizes = [&] { return Shape{input_.count(), row * Product(common)}; };
    if (copies_zero_) {
      op_.Require(excused_ || !row_is_empty, kNoWholeSize, sizes);
    } else {
      // The specification forbids a 0 beside a -1; ONNX Runtime then leaves out every 0.
      const bool agrees = row.number() > 0 && SurelyAtMost(1, count);
      if (!agrees && !op_.Assume(!row_is_empty)) return {};
      excused_ = excused_ || row_is_empty;
    }
    op_.Require(excused_ || count % row == 0, kNoWholeSize, sizes);
    return count / row;
  }

  OpContext& op_;
  const Tensor& input_;
  bool copies_zero_;
  Shape result_;
  absl::InlinedVector<bool, 8> computed_;
  bool has_inferred_ = false;
  Condition excused_ = false;  // Where an assumption fails, a run may succeed in its own way.
};

void InferReshape(OpContext& op) {
  op.Out().CopyContents(op.In(0));
  std::optional<Shape> target;
  if (op.version() < 5) {
    target.emplace(op.Ints("shape").begin(), op.Ints("shape").end());
  } else {
    target = op.Vector(1);
  }
  if (target) op.Return(Reshaper(op, *std::move(target)).Infer());
}

void InferFlatten(OpContext& op) {
  op.Return(Unknowns(2)).CopyContents(op.In(0));
  const Shape& x = op.ShapeOf(0);
  const int rank = op.In(0).rank();
  const int64_t given = op.Int("axis", 1);
  const int axis = given == rank ? rank : op.Axis(given, rank);
  op.Return({Product(Part(x, 0, axis)), Product(Part(x, axis, rank))});
}

// Nothing if they are not known.
std::optional<Integers> AxesOf(OpContext& op) {
  if (op.Has(1)) return op.Numbers(1);
  return Integers(op.Ints("axes").begin(), op.Ints("axes").end());
}

void InferSqueeze(OpContext& op) {
  op.Out().CopyContents(op.In(0));
  const Shape& x = op.ShapeOf(0);
  const std::optional<Integers> given = AxesOf(op);
  if (!given) {
    // Runtimes let an axis repeat, so only one unknown axis fixes the rank.
    if (op.In(1).count().Is(1) && !x.empty()) op.Return(Unknowns(x.size() - 1));
    return;
  }
  absl::InlinedVector<bool, 8> removed(x.size());
  for (const int64_t axis : *given) removed[op.Axis(axis, op.In(0).rank())] = true;
  Shape result;
  for (size_t axis = 0; axis < x.size(); ++axis) {
    if (removed[axis]) {
      op.Require(x[axis] == 1, kNotOne, {x[axis]});
    } else if (!given->empty() || SurelyDiffer(x[axis], 1)) {
      result.push_back(x[axis]);
    } else if (!(x[axis] == 1).holds() || op.Has(1) || op.HasAttribute("axes")) {
      // An empty list removes nothing by the specification, and every 1 in ONNX Runtime.
      return;
    }
  }
  op.Return(std::move(result));
}

void InferUnsqueeze(OpContext& op) {
  op.Out().CopyContents(op.In(0));
  const Shape& x = op.ShapeOf(0);
  const std::optional<Integers> given = AxesOf(op);
  if (!given) {
    if (const std::optional<Shape> axes = op.Vector(1))
      op.Return(Unknowns(x.size() + axes->size()));
    return;
  }
  AxisList axes = op.Axes(*given, static_cast<int>(x.size() + given->size()));
  absl::c_sort(axes);
  Shape result = x;
  for (const int axis : axes) result.insert(result.begin() + axis, 1);
  op.Return(std::move(result));
}

void InferIdentity(OpContext& op) { op.ReturnValue(op.ValueOf(0)); }

void InferShape(OpContext& op) {
  op.Return(Unknowns(1));
  const Shape& x = op.ShapeOf(0);
  const auto clamp = [rank = std::ssize(x)](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const Shape part = Part(x, clamp(op.Int("start")), clamp(op.Int("end", INT64_MAX)));
  op.Return({std::ssize(part)}).elements = part;
}

void InferSize(OpContext& op) { op.Return({}).elements = {op.In(0).count()}; }

constexpr OpRule kReshapeRules[] = {
    {op::kReshape, InferReshape},   {op::kFlatten, InferFlatten},
    {op::kSqueeze, InferSqueeze},   {op::kUnsqueeze, InferUnsqueeze},
    {op::kIdentity, InferIdentity}, {op::kShape, InferShape},
    {op::kSize, InferSize},         {op::kMsExpandDims, InferUnsqueeze},
};

}  // namespace

std::span<const OpRule> ReshapeRules() { return kReshapeRules; }

}  // namespace anfer::analysis
