#include "api/compile/check/stand_ins.h"

#include <algorithm>

#include "analysis/domain/value.h"
#include "api/compile/check/agreement.h"
#include "api/compile/check/sampler.h"
#include "api/compile/values.h"
#include "api/convert.h"

namespace anfer::detail {
namespace {

Operand OperandOfDatum(const Datum& datum) {
  if (datum.kind == Datum::Kind::kNone) return {};
  if (datum.kind != Datum::Kind::kTensor) return Type();
  const ir::TensorLiteral literal = ViewOf(datum.tensor);
  Operand operand(Type::Tensor(datum.tensor.dtype, {literal.dims.begin(), literal.dims.end()}));
  const int64_t count = literal.ElementCount();
  const bool is_index = literal.dtype == ir::DType::kInt64 || literal.dtype == ir::DType::kInt32;
  for (int64_t at = 0; is_index && count <= analysis::kMaxTrackedIntegers && at < count; ++at)
    operand.elements.emplace_back(literal.IntegerAt(at));
  return operand;
}

// By the specification, a recurrent layer's biases, states and peepholes are zeros if left out.
void LeaveOutDefaults(ir::OpId id, std::vector<Datum>& operands) {
  const bool is_recurrent = id == op::kGRU || id == op::kLSTM || id == op::kRNN;
  for (const size_t at : {3, 5, 6, 7}) {
    if (is_recurrent && at < operands.size() &&
        operands[at].tensor.bytes.find_first_not_of('\0') == std::string::npos) {
      operands[at] = {};
    }
  }
  while (!operands.empty() && operands.back().kind == Datum::Kind::kNone) operands.pop_back();
}

}  // namespace

class StandIns::Operation final : public vm::Operation {
 public:
  Operation(StandIns& owner, const ir::Primitive& primitive)
      : owner_(owner),
        id_(primitive.id),
        op_(ToPublic(primitive)),
        fingerprint_(primitive.Fingerprint()) {}

  vm::RuntimeValue Run(std::span<vm::RuntimeValue> operands,
                       vm::RunContext& /*context*/) const override {
    Datum all{Datum::Kind::kTuple};
    for (const vm::RuntimeValue& operand : operands) all.items.push_back(ToPublic(operand));
    LeaveOutDefaults(id_, all.items);
    return owner_.Answer(op_, fingerprint_, std::move(all));
  }

 private:
  StandIns& owner_;
  ir::OpId id_;
  Operator op_;
  std::string fingerprint_;
};

std::unique_ptr<vm::Operation> StandIns::For(const ir::Primitive& primitive) {
  operators_.insert(primitive.QualifiedName());
  return std::make_unique<Operation>(*this, primitive);
}

void StandIns::Record() {
  calls_.clear();
  is_replaying_ = false;
}

vm::RuntimeValue StandIns::Answer(const Operator& op, const std::string& fingerprint,
                                  Datum operands) {
  std::vector<Call>& calls = calls_[fingerprint];
  for (const Call& call : calls) {
    if (!Disagreement(call.operands, operands)) return call.result;
  }
  if (is_replaying_) {
    Fail("cannot-check",
         op.name +
             " has no kernel, and the simplified model gives it other operands or "
             "attributes than the original; 'python -m anfer' can use ONNX Runtime");
  }
  vm::RuntimeValue result = ToInternal(MakeUp(op, operands));
  return calls.emplace_back(Call{std::move(operands), std::move(result)}).result;
}

// A size that depends on the data is 1, and an integer is 0, which serves as any index.
Datum StandIns::MakeUp(const Operator& op, const Datum& operands) {
  std::vector<Operand> inputs;
  std::ranges::transform(operands.items, std::back_inserter(inputs), OperandOfDatum);
  Datum results{Datum::Kind::kTuple};
  for (const Operand& output : engine_.InferOperator(op, inputs, options_).outputs) {
    const Type type = output.type.value_or(Type());
    if (type.kind == Type::Kind::kSequence) {
      results.items.push_back({Datum::Kind::kList});
      continue;
    }
    if (type.kind != Type::Kind::kTensor || !type.shape || type.dtype == DType::kUnknown)
      Fail("cannot-check", op.name + " has no kernel, and the type of its result is not known");
    std::vector<int64_t> shape;
    for (const Size& size : *type.shape) shape.push_back(size.number().value_or(1));
    results.items.push_back(Datum::Of(DrawTensor(type.dtype, shape, {0, 0}, random_)));
  }
  return results.items.size() == 1 ? results.items[0] : results;
}

}  // namespace anfer::detail
