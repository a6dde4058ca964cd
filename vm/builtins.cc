#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "vm/operation.h"

namespace anfer::vm {
namespace {

using ir::Builtin;
using Kind = RuntimeValue::Kind;

const RuntimeValue& Expect(const RuntimeValue& value, Kind kind, std::string_view what) {
  if (value.kind() != kind) throw KernelError(fmt::format("{} is not {}", ToText(value, 0), what));
  return value;
}

RuntimeValue Gathered(Kind kind, std::span<RuntimeValue> items) {
  return RuntimeValue::Of(
      kind, {std::make_move_iterator(items.begin()), std::make_move_iterator(items.end())});
}

RuntimeValue ItemAt(const RuntimeValue& tuple, const RuntimeValue& index) {
  // A cotangent's parts may be a list.
  const std::span<const RuntimeValue> items =
      (tuple.kind() == Kind::kList ? tuple : Expect(tuple, Kind::kTuple, "a tuple")).items();
  return items[AsPosition(index, items.size())];
}

// A cell keeps its types and shapes, since the analysis relies on that at every load.
RuntimeValue Conformed(const RuntimeValue& stored, const RuntimeValue& old) {
  if (old.kind() == Kind::kTuple && stored.kind() == Kind::kTuple &&
      old.items().size() == stored.items().size()) {
    std::vector<RuntimeValue> items;
    for (size_t at = 0; at < old.items().size(); ++at)
      items.push_back(Conformed(stored.items()[at], old.items()[at]));
    return RuntimeValue::Of(Kind::kTuple, std::move(items));
  }
  if (old.is_scalar() && old.kind() == stored.kind()) return stored;
  const Tensor before = AsTensor(old);
  const Tensor after = AsTensor(stored);
  if (before.dtype() != after.dtype() || before.dims() != after.dims()) {
    throw KernelError(fmt::format("cannot assign {} to a reference that holds {}", after.TypeText(),
                                  before.TypeText()));
  }
  return old.is_scalar() ? AsScalar(after) : RuntimeValue::Of(after);
}

RuntimeValue Dispatch(std::span<RuntimeValue> operands) {
  for (size_t at = 1; at + 1 < operands.size(); at += 2) {
    if (operands[at].code() == operands[0].code())
      return std::move(operands[0]).WithCode(operands[at + 1].code());
  }
  return std::move(operands[0]);
}

class BuiltinOperation final : public Operation {
 public:
  explicit BuiltinOperation(Builtin builtin) : builtin_(builtin) {}

  RuntimeValue Run(std::span<RuntimeValue> operands, RunContext& context) const override {
    while (ir::EffectsOf(builtin_) != ir::Effects::kNone && !operands.empty() &&
           operands.back().kind() == Kind::kToken) {
      operands = operands.first(operands.size() - 1);
    }
    const auto operand = [&](size_t at) -> RuntimeValue& {
      if (at >= operands.size())
        throw KernelError(fmt::format("{} lacks an operand", ir::NameOf(builtin_)));
      return operands[at];
    };
    switch (builtin_) {
      case Builtin::kTuple:
        return Gathered(Kind::kTuple, operands);
      case Builtin::kKeyword:
        Expect(operand(0), Kind::kString, "a name");
        return RuntimeValue::Of(Kind::kKeyword, {operand(0), operand(1)});
      case Builtin::kGetItem:
        return ItemAt(operand(0), operand(1));
      case Builtin::kSwitchLayer:
        return ItemAt(operand(1), operand(0));
      case Builtin::kSwitch:
        return std::move(operand(AsCondition(operand(0)) ? 1 : 2));
      case Builtin::kPartial: {
        const RuntimeValue& function = operand(0);
        return RuntimeValue::Bind(function, operands.subspan(1));
      }
      case Builtin::kDispatch:
        operand(0);
        return Dispatch(operands);
      case Builtin::kRef:
        return RuntimeValue::Of(Kind::kReference, {operand(0)});
      case Builtin::kLoad:
        return Expect(operand(0), Kind::kReference, "a reference").cell();
      case Builtin::kAssign: {
        RuntimeValue& cell = Expect(operand(0), Kind::kReference, "a reference").cell();
        cell = Conformed(operand(1), cell);
        return {};
      }
      case Builtin::kPrint:
        if (context.print) context.print(operands);
        return {};
      case Builtin::kAssert:
        if (AsCondition(operand(0))) return {};
        throw KernelError("the assertion fails" +
                          (operands.size() > 1 ? ": " + ToText(operands[1]) : ""));
      case Builtin::kFail:
        throw KernelError(ToText(operand(0)), operands.size() > 1 ? ToText(operands[1]) : "");
      case Builtin::kOrder:
        return {};
      default:  // depend and update_state
        return std::move(operand(0));
    }
  }

 private:
  Builtin builtin_;
};

}  // namespace

std::unique_ptr<Operation> PrepareBuiltin(const ir::Primitive& primitive) {
  if (primitive.builtin == Builtin::kOperator || ir::IsHigherOrder(primitive.builtin))
    return nullptr;
  return std::make_unique<BuiltinOperation>(primitive.builtin);
}

}  // namespace anfer::vm
