// ONNX's operators on sequences and optional values.

#include <algorithm>
#include <array>
#include <string_view>

#include "ir/op_table.h"
#include "vm/kernels/kernel.h"
#include "vm/operation.h"

namespace anfer::vm {
namespace {

using Kind = RuntimeValue::Kind;
using Operands = std::span<RuntimeValue>;

bool Has(Operands operands, size_t at) {
  return at < operands.size() && operands[at].kind() != Kind::kNone;
}

RuntimeValue& RequiredOperand(Operands operands, size_t at) {
  if (!Has(operands, at)) throw KernelError("an operand is missing");
  return operands[at];
}

RuntimeValue& ListOperand(Operands operands) {
  if (RequiredOperand(operands, 0).kind() != Kind::kList)
    throw KernelError(ToText(operands[0], 0) + " is not a list");
  return operands[0];
}

RuntimeValue AsItem(RuntimeValue value) {
  return value.is_scalar() ? RuntimeValue::Of(AsTensor(value)) : std::move(value);
}

size_t AxisOf(int64_t axis, int64_t rank) { return AsPosition(RuntimeValue::Int(axis), rank); }

std::vector<Tensor> RunKernel(ir::OpId id, int64_t axis, const std::vector<Tensor>& inputs,
                              size_t outputs) {
  const ir::Primitive primitive =
      ir::MakePrimitive(id, ir::kNewestOpset, {{"axis", axis}}, static_cast<int>(outputs));
  std::vector<const Tensor*> pointers;
  pointers.reserve(inputs.size());
  for (const Tensor& input : inputs) pointers.push_back(&input);
  std::vector<Tensor> results(outputs);
  if (outputs > 0) PrepareKernel(primitive)->Run(pointers, results);
  return results;
}

RuntimeValue Construct(const ir::Primitive& /*primitive*/, Operands operands) {
  std::vector<RuntimeValue> items;
  for (RuntimeValue& operand : operands) items.push_back(AsItem(std::move(operand)));
  return RuntimeValue::Of(Kind::kList, std::move(items));
}

RuntimeValue SequenceAt(const ir::Primitive& /*primitive*/, Operands operands) {
  const std::span<const RuntimeValue> items = ListOperand(operands).items();
  return items[AsPosition(RequiredOperand(operands, 1), items.size())];
}

RuntimeValue SequenceLength(const ir::Primitive& /*primitive*/, Operands operands) {
  return RuntimeValue::Of(Tensor::OfInteger(std::ssize(ListOperand(operands).items())));
}

// In place when nothing else holds the list, so that a loop appends in constant time.
RuntimeValue Insert(const ir::Primitive& /*primitive*/, Operands operands) {
  std::vector<RuntimeValue>& items = ListOperand(operands).OwnItems();
  size_t at = items.size();
  if (Has(operands, 2)) {
    const Tensor position = AsTensor(operands[2]);
    const bool is_end = position.count() == 1 && AsScalar(position).integer() == std::ssize(items);
    if (!is_end) at = AsPosition(operands[2], items.size());
  }
  items.insert(items.begin() + static_cast<ptrdiff_t>(at),
               AsItem(std::move(RequiredOperand(operands, 1))));
  return std::move(operands[0]);
}

RuntimeValue Erase(const ir::Primitive& /*primitive*/, Operands operands) {
  std::vector<RuntimeValue>& items = ListOperand(operands).OwnItems();
  const size_t at =
      AsPosition(Has(operands, 1) ? operands[1] : RuntimeValue::Int(-1), items.size());
  items.erase(items.begin() + static_cast<ptrdiff_t>(at));
  return std::move(operands[0]);
}

RuntimeValue Concatenate(const ir::Primitive& primitive, Operands operands) {
  const int64_t axis = primitive.Int("axis", 0);
  std::vector<Tensor> pieces;
  for (const RuntimeValue& item : ListOperand(operands).items()) {
    Tensor& piece = pieces.emplace_back(AsTensor(item));
    if (primitive.Int("new_axis", 0) == 0) continue;
    Dims dims = piece.dims();
    dims.insert(dims.begin() + AxisOf(axis, piece.rank() + 1), 1);
    piece = piece.Reshaped(dims);
  }
  if (pieces.empty()) throw KernelError("cannot concatenate an empty list");
  // Scalars take the type of the other items.
  const std::span<const RuntimeValue> items = operands[0].items();
  const auto strong = std::find_if(items.begin(), items.end(),
                                   [](const RuntimeValue& item) { return !item.is_scalar(); });
  ir::DType dtype = pieces[strong == items.end() ? 0 : strong - items.begin()].dtype();
  for (const Tensor& piece : pieces) dtype = ir::PromoteWeak(dtype, piece.dtype());
  for (size_t at = 0; at < items.size(); ++at) {
    if (items[at].is_scalar()) pieces[at] = Cast(pieces[at], dtype);
  }
  return RuntimeValue::Of(RunKernel(op::kConcat, axis, pieces, 1)[0]);
}

RuntimeValue Split(const ir::Primitive& primitive, Operands operands) {
  const Tensor whole = AsTensor(RequiredOperand(operands, 0));
  const size_t axis = AxisOf(primitive.Int("axis", 0), whole.rank());
  Tensor lengths =
      Has(operands, 1) ? Cast(AsTensor(operands[1]), ir::DType::kInt64) : Tensor::OfInteger(1);
  if (lengths.rank() == 0) {
    const int64_t step = *lengths.data<int64_t>();
    if (step < 1) throw KernelError("the pieces must be at least 1 long");
    std::vector<int64_t> all;
    for (int64_t left = whole.dims()[axis]; left > 0; left -= step)
      all.push_back(std::min(left, step));
    lengths = Tensor::OfIntegers(all);
  }
  const bool drops_axis = !Has(operands, 1) && primitive.Int("keepdims", 1) == 0;
  std::vector<RuntimeValue> items;
  for (const Tensor& piece :
       RunKernel(op::kSplit, static_cast<int64_t>(axis), {whole, lengths}, lengths.count())) {
    Dims dims = piece.dims();
    if (drops_axis) dims.erase(dims.begin() + axis);
    items.push_back(RuntimeValue::Of(piece.Reshaped(dims)));
  }
  return RuntimeValue::Of(Kind::kList, std::move(items));
}

RuntimeValue Wrap(const ir::Primitive& /*primitive*/, Operands operands) {
  std::vector<RuntimeValue> content;
  if (Has(operands, 0)) content.push_back(AsItem(std::move(operands[0])));
  return RuntimeValue::Of(Kind::kOptional, std::move(content));
}

bool HoldsElement(Operands operands) {
  return Has(operands, 0) &&
         (operands[0].kind() != Kind::kOptional || !operands[0].items().empty());
}

RuntimeValue HasElement(const ir::Primitive& /*primitive*/, Operands operands) {
  return RuntimeValue::Of(AsTensor(RuntimeValue::Bool(HoldsElement(operands))));
}

RuntimeValue OptionalGetElement(const ir::Primitive& /*primitive*/, Operands operands) {
  if (!HoldsElement(operands)) throw KernelError("the optional value is empty");
  return operands[0].kind() == Kind::kOptional ? operands[0].items()[0]
                                               : AsItem(std::move(operands[0]));
}

RuntimeValue Identity(const ir::Primitive& /*primitive*/, Operands operands) {
  return std::move(RequiredOperand(operands, 0));
}

using Function = RuntimeValue (*)(const ir::Primitive&, Operands);

struct ListKernel {
  ir::OpVersions op;
  Function run;
};

constexpr ListKernel kListKernels[] = {
    {op::kSequenceEmpty, Construct},
    {op::kSequenceConstruct, Construct},
    {op::kSequenceAt, SequenceAt},
    {op::kSequenceLength, SequenceLength},
    {op::kSequenceInsert, Insert},
    {op::kSequenceErase, Erase},
    {op::kConcatFromSequence, Concatenate},
    {op::kSplitToSequence, Split},
    {{op::kOptional, 1, 28}, Wrap},
    {{op::kOptionalHasElement, 1, 28}, HasElement},
    {{op::kOptionalGetElement, 1, 28}, OptionalGetElement},
    {op::kIdentity, Identity},
};

class ListOperation final : public Operation {
 public:
  ListOperation(const ir::Primitive& primitive, Function function)
      : primitive_(primitive), function_(function) {}

  RuntimeValue Run(Operands operands, RunContext& /*context*/) const override {
    return function_(primitive_, operands);
  }

 private:
  const ir::Primitive& primitive_;
  Function function_;
};

}  // namespace

std::unique_ptr<Operation> PrepareListOperator(const ir::Primitive& primitive) {
  static const ir::OpTable<ListKernel> table = {kListKernels};
  const ListKernel* kernel = table.Find(primitive);
  return kernel != nullptr ? std::make_unique<ListOperation>(primitive, kernel->run) : nullptr;
}

}  // namespace anfer::vm
