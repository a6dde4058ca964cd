// anfer's own operators, but for those on scalars alone. docs/text-format.md defines them.

#include <algorithm>
#include <string_view>

#include "ir/registry.h"
#include "vm/kernels/ops.h"
#include "vm/operation.h"
#include "vm/scalars.h"

namespace anfer::vm {
namespace {

using ir::DType;
using kernels::Call;
using kernels::Fail;
using kernels::FailAtIndex;
using kernels::FailWith;
using Kind = RuntimeValue::Kind;
using Operands = std::span<RuntimeValue>;

// Cotangents of closures that hold closures are added by recursion.
constexpr int kMaxCotangentDepth = 500;

int64_t Integer(const RuntimeValue& value) {
  if (value.kind() == Kind::kInt || value.kind() == Kind::kBool) return value.integer();
  return kernels::IntegersOf(AsTensor(value).Reshaped({1}))[0];
}

const Tensor& MakeTensor(RuntimeValue& value) {
  if (value.kind() != Kind::kTensor) value = RuntimeValue::Of(AsTensor(value));
  return value.tensor();
}

bool HasItems(const RuntimeValue& value) {
  return value.kind() == Kind::kList || value.kind() == Kind::kTuple;
}

std::span<const RuntimeValue> ItemsOf(const RuntimeValue& list) {
  if (!HasItems(list)) Fail("{} is not a list", ToText(list, 0));
  return list.items();
}

// The number of the first element that the indices lead to.
int64_t OffsetOf(const Tensor& tensor, std::span<const RuntimeValue> indices) {
  if (std::ssize(indices) > tensor.rank()) Fail("too many indices for {}", tensor.TypeText());
  int64_t offset = 0;
  if (!tensor.is_dense()) {
    const Dims strides = tensor.strides();
    for (size_t axis = 0; axis < indices.size(); ++axis)
      offset += kernels::Index(Integer(indices[axis]), tensor.dims()[axis]) * strides[axis];
    return offset;
  }
  for (size_t axis = 0; axis < tensor.dims().size(); ++axis) {
    const int64_t extent = tensor.dims()[axis];
    offset *= extent;
    if (axis < indices.size()) offset += kernels::Index(Integer(indices[axis]), extent);
  }
  return offset;
}

RuntimeValue Dim(const Call& call, Operands operands) {
  const Tensor& tensor = MakeTensor(operands[0]);
  return RuntimeValue::Int(tensor.dims()[kernels::Axis(call.Int("axis", 0), tensor.rank())]);
}

RuntimeValue Vector(const Call& /*call*/, Operands operands) {
  Tensor vector = Tensor::Uninitialized(DType::kInt64, {std::ssize(operands)});
  std::transform(operands.begin(), operands.end(), vector.mutable_data<int64_t>(), Integer);
  return RuntimeValue::Of(std::move(vector));
}

RuntimeValue Item(const Call& /*call*/, Operands operands) {
  if (operands.size() == 1 && operands[0].is_scalar()) return operands[0];
  const Tensor& tensor = MakeTensor(operands[0]);
  const int64_t offset = OffsetOf(tensor, operands.subspan(1));
  const int64_t count = std::ssize(operands) - 1;
  if (count == tensor.rank()) {
    if (tensor.dtype() == DType::kFloat64)
      return RuntimeValue::Float(tensor.data<double>()[offset]);
    if (tensor.dtype() == DType::kInt64) return RuntimeValue::Int(tensor.data<int64_t>()[offset]);
    if (tensor.dtype() == DType::kBool)
      return RuntimeValue::Bool(tensor.data<uint8_t>()[offset] != 0);
  }
  return RuntimeValue::Of(
      tensor.StridedView(tensor.dtype(), tensor.data() + offset * kernels::WidthOf(tensor),
                         kernels::Part(tensor.dims(), count, tensor.rank()),
                         kernels::Part(tensor.strides(), count, tensor.rank())));
}

// In place when nothing else holds the tensor, so that a loop fills it in linear time.
RuntimeValue Put(const Call& /*call*/, Operands operands) {
  MakeTensor(operands[0]);
  Tensor& tensor = operands[0].OwnTensor();
  const RuntimeValue& value = operands[1];
  const int64_t offset = OffsetOf(tensor, operands.subspan(2));
  const int64_t count = std::ssize(operands) - 2;
  const bool is_element = count == tensor.rank();
  if (is_element && value.kind() == Kind::kFloat && tensor.dtype() == DType::kFloat64) {
    tensor.mutable_data<double>()[offset] = value.real();
  } else if (is_element && value.kind() == Kind::kInt && tensor.dtype() == DType::kInt64) {
    tensor.mutable_data<int64_t>()[offset] = value.integer();
  } else {
    const Tensor part = kernels::Expand(Cast(AsTensor(value), tensor.dtype()),
                                        kernels::Part(tensor.dims(), count, tensor.rank()));
    std::copy_n(part.data(), part.byte_size(),
                tensor.mutable_data() + offset * kernels::WidthOf(tensor));
  }
  return std::move(operands[0]);
}

RuntimeValue Copy(const Call& /*call*/, Operands operands) {
  if (operands[0].kind() == Kind::kTensor) operands[0].OwnTensor();
  return std::move(operands[0]);
}

RuntimeValue First(const Call& /*call*/, Operands operands) { return std::move(operands[0]); }

RuntimeValue Check(const Call& call, Operands operands) {
  if (!AsCondition(operands[0]))
    FailWith(std::string(call.String("message", "the check fails")),
             std::string(call.String("code", "")));
  return {};
}

RuntimeValue Same(const Call& /*call*/, Operands operands) {
  const RuntimeValue& a = operands[0];
  const RuntimeValue& b = operands[1];
  return RuntimeValue::Bool(
      a.kind() == b.kind() &&
      (a.kind() == Kind::kNone || (a.kind() == Kind::kString && a.text() == b.text())));
}

RuntimeValue RoundTo(const Call& /*call*/, Operands operands) {
  const double number = AsScalar(AsTensor(operands[0]).Reshaped({})).real();
  return RuntimeValue::Float(RoundToDecimals(number, Integer(operands[1])));
}

RuntimeValue Unwrap(const Call& call, Operands operands) {
  if (operands[0].kind() == Kind::kNone)
    FailWith(std::string(call.String("message", "the value is none")),
             std::string(call.String("code", "")));
  return std::move(operands[0]);
}

RuntimeValue List(const Call& /*call*/, Operands operands) {
  return RuntimeValue::Of(Kind::kList, {std::make_move_iterator(operands.begin()),
                                        std::make_move_iterator(operands.end())});
}

RuntimeValue Length(const Call& /*call*/, Operands operands) {
  return RuntimeValue::Int(std::ssize(ItemsOf(operands[0])));
}

RuntimeValue At(const Call& /*call*/, Operands operands) {
  const std::span<const RuntimeValue> items = ItemsOf(operands[0]);
  return items[kernels::Index(Integer(operands[1]), std::ssize(items))];
}

std::vector<RuntimeValue>& OwnList(RuntimeValue& list) {
  if (list.kind() != Kind::kList) {
    const std::span<const RuntimeValue> items = ItemsOf(list);
    list = RuntimeValue::Of(Kind::kList, {items.begin(), items.end()});
  }
  return list.OwnItems();
}

RuntimeValue Splice(const Call& /*call*/, Operands operands) {
  std::vector<RuntimeValue>& items = OwnList(operands[0]);
  const int64_t start = Integer(operands[1]);
  const int64_t stop = Integer(operands[2]);
  const std::span<const RuntimeValue> added = ItemsOf(operands[3]);
  if (start < 0 || stop < start || stop > std::ssize(items)) {
    FailAtIndex(start, std::ssize(items));
  }
  if (std::ssize(added) == stop - start) {
    std::copy(added.begin(), added.end(), items.begin() + start);
  } else {
    items.insert(items.erase(items.begin() + start, items.begin() + stop), added.begin(),
                 added.end());
  }
  return std::move(operands[0]);
}

RuntimeValue Pick(const Call& /*call*/, Operands operands) {
  const std::span<const RuntimeValue> items = ItemsOf(operands[0]);
  std::vector<RuntimeValue> picked;
  for (const int64_t index : kernels::IntegersOf(AsTensor(operands[1]))) {
    picked.push_back(items[kernels::Index(index, std::ssize(items))]);
  }
  return RuntimeValue::Of(Kind::kList, std::move(picked));
}

RuntimeValue Extents(const Call& call, Operands operands) {
  std::vector<RuntimeValue> extents;
  for (RuntimeValue item : ItemsOf(operands[0])) extents.push_back(Dim(call, {&item, 1}));
  return Vector(call, extents);
}

// A cotangent may be none for zero, and a tuple or list of them may lack its last zeros.

RuntimeValue Sum(RuntimeValue a, const RuntimeValue& b, int depth) {
  if (a.kind() == Kind::kNone) return b;
  if (b.kind() == Kind::kNone) return a;
  if (a.is_scalar())
    return RuntimeValue::Float(a.real() + (b.is_scalar() ? b : AsScalar(AsTensor(b))).real());
  if (a.kind() == Kind::kTensor && b.kind() == Kind::kTensor && b.tensor().is_dense() &&
      a.tensor().dims() == b.tensor().dims() && a.tensor().dtype() == b.tensor().dtype() &&
      (a.tensor().dtype() == DType::kFloat64 || a.tensor().dtype() == DType::kFloat32)) {
    // A loop's backward code adds into one tensor on every trip.
    Tensor& total = a.OwnTensor();
    kernels::WithReal(total.dtype(), [&]<typename T>(T) {
      const T* added = b.tensor().data<T>();
      T* out = total.mutable_data<T>();
      for (int64_t at = 0, count = total.count(); at < count; ++at) out[at] += added[at];
    });
    return a;
  }
  if (!HasItems(a)) {
    const Tensor first = AsTensor(a);
    return RuntimeValue::Of(kernels::Add(first, Cast(AsTensor(b), first.dtype())));
  }
  if (depth > kMaxCotangentDepth) Fail("closures nest more than {} deep", kMaxCotangentDepth);
  const std::span<const RuntimeValue> added = ItemsOf(b);
  std::vector<RuntimeValue>& items = a.OwnItems();
  items.resize(std::max(items.size(), added.size()));
  for (size_t at = 0; at < added.size(); ++at)
    items[at] = Sum(std::move(items[at]), added[at], depth + 1);
  return a;
}

RuntimeValue Accumulate(const Call& /*call*/, Operands operands) {
  return Sum(std::move(operands[0]), operands[1], 0);
}

RuntimeValue Spread(const Call& /*call*/, Operands operands) {
  const int64_t length = Integer(operands[1]);
  if (operands[0].kind() == Kind::kNone) operands[0] = RuntimeValue::Of(Kind::kTuple, {});
  if (std::ssize(ItemsOf(operands[0])) < length) operands[0].OwnItems().resize(length);
  return std::move(operands[0]);
}

RuntimeValue Unpick(const Call& /*call*/, Operands operands) {
  const Dims indices = kernels::IntegersOf(AsTensor(operands[1]));
  const int64_t length = Integer(operands[2]);
  const std::span<const RuntimeValue> picked = operands[0].items();
  std::vector<RuntimeValue> items;
  for (size_t at = 0; at < std::min(picked.size(), indices.size()); ++at) {
    const size_t index = kernels::Index(indices[at], length);
    items.resize(std::max(items.size(), index + 1));
    items[index] = Sum(std::move(items[index]), picked[at], 0);
  }
  return RuntimeValue::Of(Kind::kTuple, std::move(items));
}

Tensor Dense(const RuntimeValue& cotangent, DType dtype, const Dims& dims) {
  if (cotangent.kind() == Kind::kNone) return Tensor::Zeros(dtype, dims);
  return Cast(AsTensor(cotangent), dtype);
}

RuntimeValue OrZeros(const Call& call, Operands operands) {
  const DType dtype = call.ElementType("to", DType::kFloat64);
  const Dims dims = kernels::IntegersOf(AsTensor(operands[1]));
  RuntimeValue dense = operands[0].kind() == Kind::kTensor && operands[0].tensor().dtype() == dtype
                           ? std::move(operands[0])
                           : RuntimeValue::Of(Dense(operands[0], dtype, dims));
  if (dense.tensor().dims() != dims) {
    Fail("the cotangent {} has another shape than its value", dense.tensor().TypeText());
  }
  return dense;
}

RuntimeValue Filled(const RuntimeValue& cotangent, const RuntimeValue& like) {
  if (like.is_scalar() || like.kind() == Kind::kTensor) {
    const Tensor shape = AsTensor(like);
    Tensor dense = Dense(cotangent, shape.dtype(), shape.dims());
    return like.is_scalar() ? AsScalar(dense) : RuntimeValue::Of(std::move(dense));
  }
  if (!HasItems(like)) return like;
  std::vector<RuntimeValue> items;
  for (const RuntimeValue& item : like.items()) {
    const bool is_given = items.size() < cotangent.items().size();
    items.push_back(Filled(is_given ? cotangent.items()[items.size()] : RuntimeValue(), item));
  }
  return RuntimeValue::Of(like.kind(), std::move(items));
}

RuntimeValue Fill(const Call& /*call*/, Operands operands) {
  return Filled(operands[0], operands[1]);
}

RuntimeValue SumTo(const Call& /*call*/, Operands operands) {
  const Tensor& wide = MakeTensor(operands[0]);
  const Dims dims = kernels::IntegersOf(AsTensor(operands[1]));
  if (dims == wide.dims()) return std::move(operands[0]);
  const Dims strides = kernels::BroadcastStrides(dims, wide.dims());
  const int64_t added = wide.rank() - std::ssize(dims);
  Dims axes;
  for (int64_t axis = 0; axis < std::ssize(strides); ++axis) {
    if (axis < added || dims[axis - added] == 1) axes.push_back(axis);
  }
  return RuntimeValue::Of(kernels::ReduceSum(wide.Dense(), axes).Reshaped(dims));
}

// The operators of linear algebra fail as Check does.
RuntimeValue Checked(const Call& call, const Tensor& result) {
  if (!result.valid())
    FailWith(std::string(call.String("message", "the matrix has no such factors")),
             std::string(call.String("code", "")));
  return RuntimeValue::Of(result);
}

RuntimeValue Cholesky(const Call& call, Operands operands) {
  return Checked(call, kernels::Cholesky(AsTensor(operands[0])));
}

RuntimeValue Solve(const Call& call, Operands operands) {
  return Checked(call, kernels::Solve(AsTensor(operands[0]), AsTensor(operands[1])));
}

struct Intrinsic {
  ir::OpVersions op;
  RuntimeValue (*run)(const Call&, Operands);
  size_t least_operands;
};

constexpr Intrinsic kIntrinsics[] = {
    {op::kAccumulate, Accumulate, 2},
    {op::kAt, At, 2},
    {op::kCheck, Check, 1},
    {op::kCholesky, Cholesky, 1},
    {op::kCopy, Copy, 1},
    {op::kDetach, First, 1},
    {op::kDim, Dim, 1},
    {op::kExtents, Extents, 1},
    {op::kFill, Fill, 2},
    {op::kItem, Item, 1},
    {op::kLength, Length, 1},
    {op::kList, List, 0},
    {op::kOpaque, First, 1},
    {op::kOrZeros, OrZeros, 2},
    {op::kPick, Pick, 2},
    {op::kPut, Put, 2},
    {op::kRoundTo, RoundTo, 2},
    {op::kSame, Same, 2},
    {op::kSolve, Solve, 2},
    {op::kSplice, Splice, 4},
    {op::kSpread, Spread, 2},
    {op::kSumTo, SumTo, 2},
    {op::kUnpick, Unpick, 3},
    {op::kUnwrap, Unwrap, 1},
    {op::kVariable, First, 1},
    {op::kVector, Vector, 0},
};

class IntrinsicOperation final : public Operation {
 public:
  IntrinsicOperation(const ir::Primitive& primitive, const Intrinsic& intrinsic)
      : call_(primitive), intrinsic_(intrinsic) {}

  RuntimeValue Run(Operands operands, RunContext& /*context*/) const override {
    if (operands.size() < intrinsic_.least_operands)
      Fail("{} lacks an operand", ir::RowOf(intrinsic_.op.id).name);
    return intrinsic_.run(call_, operands);
  }

 private:
  Call call_;
  const Intrinsic& intrinsic_;
};

class ScalarOperation final : public Operation {
 public:
  explicit ScalarOperation(ScalarOp op) : op_(op) {}

  RuntimeValue Run(Operands operands, RunContext& /*context*/) const override {
    if (operands.size() != 2) Fail("the operator takes two numbers");
    for (RuntimeValue& operand : operands) {
      if (!operand.is_scalar()) operand = AsScalar(AsTensor(operand).Reshaped({}));
    }
    return ApplyScalarOp(op_, operands[0], operands[1]);
  }

 private:
  ScalarOp op_;
};

}  // namespace

std::unique_ptr<Operation> PrepareIntrinsic(const ir::Primitive& primitive) {
  if (const ScalarOp op = ScalarOpOf(primitive); op != ScalarOp::kNone) {
    return std::make_unique<ScalarOperation>(op);
  }
  static const ir::OpTable<Intrinsic> table = {kIntrinsics};
  const Intrinsic* found = table.Find(primitive);
  return found != nullptr ? std::make_unique<IntrinsicOperation>(primitive, *found) : nullptr;
}

}  // namespace anfer::vm
