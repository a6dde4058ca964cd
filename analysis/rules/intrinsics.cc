// anfer's own operators: what Python programs and their gradients need beyond ONNX.

#include <algorithm>

#include "analysis/dialects/numpy_joins.h"
#include "analysis/domain/join.h"
#include "analysis/rules/failures.h"
#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

using ir::DType;

constexpr Failure kTooManyIndices = {"index-range", "{} indices are too many for rank {}"};

Tensor& ReturnScalar(OpContext& op, DType dtype) {
  Tensor& result = op.Return({});
  result.dtype = dtype;
  result.is_scalar = true;
  return result;
}

bool HasFloatOperand(const OpContext& op) {
  return ir::IsFloat(op.In(0).dtype) || ir::IsFloat(op.In(1).dtype);
}

void InferFloorDiv(OpContext& op) {
  Tensor& result = ReturnScalar(op, HasFloatOperand(op) ? DType::kFloat64 : DType::kInt64);
  if (!result.is_integral()) return;
  const Size divisor = op.Single(1);
  if (!divisor.has_data()) op.Require(divisor != 0, kDivisionByZero);
  result.elements = {op.Single(0) / divisor};
}

void InferFloat(OpContext& op) { ReturnScalar(op, DType::kFloat64); }
void InferShift(OpContext& op) { ReturnScalar(op, DType::kInt64); }

void InferDim(OpContext& op) {
  Tensor& result = ReturnScalar(op, DType::kInt64);
  const Shape& shape = op.ShapeOf(0);
  result.elements = {shape[op.Axis(op.Int("axis"), static_cast<int>(shape.size()))]};
}

void InferVector(OpContext& op) {
  Tensor& result = op.Return({op.input_count()});
  result.dtype = DType::kInt64;
  for (int input = 0; input < op.input_count(); ++input)
    result.elements.push_back(op.Single(input));
}

void RequireIndex(OpContext& op, Size index, Size size) {
  if (!index.has_data())
    op.Require(index >= -size && index < size, kIndexOutOfRange, {index, size});
}

// The shape that is left after the indices, which are the operands from `first` up to `end`.
Shape Indexed(OpContext& op, int first, int end) {
  const Shape& shape = op.ShapeOf(0);
  const int count = std::max(end - first, 0);
  if (count > std::ssize(shape)) op.Fail(kTooManyIndices, {count, std::ssize(shape)});
  for (int axis = 0; axis < count; ++axis) RequireIndex(op, op.Single(first + axis), shape[axis]);
  return Part(shape, count, static_cast<int>(shape.size()));
}

void InferItem(OpContext& op) {
  const Tensor& source = op.In(0);
  op.Out().dtype = source.dtype;
  Tensor& result = op.Return(Indexed(op, 1, op.input_count()));
  if (result.rank() > 0) return;
  result.is_scalar = HasScalarForm(source.dtype);
  if (source.rank() > 1 || !source.TrackedCount()) return;
  const std::optional<int64_t> index = source.rank() == 0 ? 0 : op.Single(1).number();
  if (index) result.Append(source, *index < 0 ? *index + *source.TrackedCount() : *index);
}

void InferPut(OpContext& op) {
  op.ReturnLike(0).dtype = op.In(0).dtype;
  op.RequireBroadcastsTo(1, Indexed(op, 2, op.input_count()));
}

void InferWrite(OpContext& op) {
  op.ReturnValue(kNone);
  int end = op.input_count();
  while (end > 2 && op.values()[op.ValueOf(end - 1)].kind == ValueKind::kToken) --end;
  bool is_basic = op.values()[op.ValueOf(0)].has_rank && op.values()[op.ValueOf(1)].has_rank;
  for (int input = 2; input < end; ++input) is_basic &= op.In(input).is_scalar;
  if (is_basic) op.RequireBroadcastsTo(1, Indexed(op, 2, end));
}

void InferDiagonal(OpContext& op) {
  const Shape shape = op.ShapeOf(0, 2);
  op.Return({Min(shape[0], shape[1])}).dtype = op.In(0).dtype;
}

void InferCholesky(OpContext& op) { op.ReturnLike(0).dtype = op.In(0).dtype; }
void InferSolve(OpContext& op) { op.ReturnLike(1).dtype = op.In(1).dtype; }

void InferCopy(OpContext& op) { op.ReturnValue(op.ValueOf(0)); }
void InferOpaque(OpContext& op) { op.ReturnValue(Broaden(op.values(), op.ValueOf(0))); }

void InferCheck(OpContext& op) {
  const Size flag = op.In(0).Element(0);
  if (flag.Is(0)) op.Refuse(op.String("code", "failure"), op.String("message"));
  if (!flag.has_data()) op.Require(flag != 0, {op.String("code", "failure"), "the check fails"});
  op.ReturnValue(kNone);
}

void InferSame(OpContext& op) { ReturnScalar(op, DType::kBool); }

void InferUnwrap(OpContext& op) {
  if (!op.Has(0)) op.Refuse(op.String("code", "failure"), op.String("message"));
  const AbstractValue& value = op.values()[op.ValueOf(0)];
  op.ReturnValue(value.kind == ValueKind::kOptional ? value.children[0] : op.ValueOf(0));
}

Size LengthOf(OpContext& op, int input) {
  const AbstractValue& list = op.values()[op.ValueOf(input)];
  if (list.kind == ValueKind::kOpenList) return {op.algebra(), list.dims[0]};
  const bool is_listed = list.kind == ValueKind::kList || list.kind == ValueKind::kTuple;
  return is_listed ? Size(std::ssize(list.children)) : Size();
}

// What holds of every item of these lists or tuples; bottom if they have none.
ValueId CommonItem(OpContext& op, std::initializer_list<int> inputs) {
  ValueList items;
  for (const int input : inputs) {
    const AbstractValue& list = op.values()[op.ValueOf(input)];
    if (list.kind == ValueKind::kOpenList) {
      items.push_back(list.children[0]);
    } else if (list.kind == ValueKind::kList || list.kind == ValueKind::kTuple) {
      items.insert(items.end(), list.children.begin(), list.children.end());
    } else {
      return kUnknown;
    }
  }
  if (items.empty()) return kBottom;
  // The join with an empty list names no size of the items.
  const Domain domain{op.values(), op.algebra(), &NumpyJoinPolicy()};
  FreshSizes unused{domain.sizes(), Symbol::kPendingSite};
  const ValueId joined = Joiner(domain, unused)(op.values().Compound(ValueKind::kList, items),
                                                op.values().Compound(ValueKind::kList, {}));
  if (!joined.valid()) {
    op.Refuse("cannot-join", "the items differ in type, but their positions are not constants");
  }
  return domain[joined].children[0];
}

void ReturnOpenList(OpContext& op, ValueId item, Size length) {
  op.ReturnValue(item == kBottom ? op.values().Compound(ValueKind::kList, {})
                                 : op.values().OpenList(item, length.Id(op.values().sizes())));
}

void InferList(OpContext& op) {
  ValueList items;
  for (int input = 0; input < op.input_count(); ++input) items.push_back(op.ValueOf(input));
  op.ReturnValue(op.values().Compound(ValueKind::kList, items));
}

void InferLength(OpContext& op) { ReturnScalar(op, DType::kInt64).elements = {LengthOf(op, 0)}; }

void InferAt(OpContext& op) {
  const AbstractValue& list = op.values()[op.ValueOf(0)];
  const Size index = op.Single(1);
  const Size length = LengthOf(op, 0);
  if (length.Is(0)) op.Fail(kIndexOutOfRange, {index, length});
  RequireIndex(op, index, length);
  if (list.kind == ValueKind::kOpenList || !index.number() || !length.number()) {
    return op.ReturnValue(CommonItem(op, {0}));
  }
  op.ReturnValue(list.children[*(index % length).number()]);
}

void InferSplice(OpContext& op) {
  ReturnOpenList(op, CommonItem(op, {0, 3}),
                 LengthOf(op, 0) - (op.Single(2) - op.Single(1)) + LengthOf(op, 3));
}

void InferPick(OpContext& op) { ReturnOpenList(op, CommonItem(op, {0}), op.In(1).count()); }

void InferExtents(OpContext& op) { op.Return({LengthOf(op, 0)}).dtype = DType::kInt64; }

void InferGradient(OpContext& op) {
  const Tensor& loss = op.In(0);
  const bool is_number = op.values()[op.ValueOf(0)].kind == ValueKind::kTensor && loss.rank() == 0;
  if (!is_number || !ir::IsFloat(loss.dtype)) {
    op.Refuse("type", "a gradient is taken of one floating-point number");
  }
  op.ReturnValue(Broaden(op.values(), op.ValueOf(1)));
}

void InferAnything(OpContext& op) { op.ReturnValue(kUnknown); }

void InferAccumulate(OpContext& op) {
  const bool is_dense = op.values()[op.ValueOf(0)].kind == ValueKind::kTensor;
  op.ReturnValue(is_dense ? Broaden(op.values(), op.ValueOf(0)) : kUnknown);
}

void InferFill(OpContext& op) { op.ReturnValue(Broaden(op.values(), op.ValueOf(1))); }

void ReturnShaped(OpContext& op, DType dtype) {
  op.Out().dtype = dtype;
  if (std::optional<Shape> shape = op.Vector(1)) op.Return(*std::move(shape));
}

void InferOrZeros(OpContext& op) { ReturnShaped(op, op.DTypeAttribute("to", DType::kFloat64)); }
void InferSumTo(OpContext& op) { ReturnShaped(op, op.In(0).dtype); }

constexpr OpRule kIntrinsicRules[] = {
    {op::kAccumulate, InferAccumulate},
    {op::kAt, InferAt},
    {op::kCheck, InferCheck},
    {op::kCholesky, InferCholesky},
    {op::kCopy, InferCopy},
    {op::kDetach, InferCopy},
    {op::kDiagonal, InferDiagonal},
    {op::kDim, InferDim},
    {op::kDivide, InferFloat},
    {op::kExtents, InferExtents},
    {op::kFill, InferFill},
    {op::kFloorDiv, InferFloorDiv},
    {op::kGradient, InferGradient},
    {op::kItem, InferItem},
    {op::kLength, InferLength},
    {op::kList, InferList},
    {op::kNew, InferOpaque},
    {op::kOpaque, InferOpaque},
    {op::kOrZeros, InferOrZeros},
    {op::kPick, InferPick},
    {op::kPut, InferPut},
    {op::kRead, InferCopy},
    {op::kRoundTo, InferFloat},
    {op::kSame, InferSame},
    {op::kShiftLeft, InferShift},
    {op::kShiftRight, InferShift},
    {op::kSolve, InferSolve},
    {op::kSplice, InferSplice},
    {op::kSpread, InferAnything},
    {op::kSumTo, InferSumTo},
    {op::kUnpick, InferAnything},
    {op::kUnwrap, InferUnwrap},
    {op::kVariable, InferOpaque},
    {op::kVector, InferVector},
    {op::kWrite, InferWrite},
};

}  // namespace

std::span<const OpRule> IntrinsicRules() { return kIntrinsicRules; }

}  // namespace anfer::analysis
