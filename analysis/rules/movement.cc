#include "analysis/rules/movement.h"

#include "analysis/domain/fact_flow.h"
#include "analysis/domain/fact_table.h"
#include "analysis/symbolic/size_table.h"
#include "ir/op_table.h"

namespace anfer::analysis {
namespace {

using ir::OpId;

struct Movement {
  enum class Kind : uint8_t {
    kWhole,   // The result is the first operand, with or without an optional around it.
    kGather,  // It is the list of the operands.
    kItem,    // It is the item of the first operand that the second selects.
    kItems,   // It is a list of items of the first operand, whose positions the others give.
  };
  static constexpr size_t kNoOperand = SIZE_MAX;

  ir::OpVersions op;
  Kind kind;
  size_t new_item = kNoOperand;   // For kItems: an operand that becomes an item too.
  size_t new_items = kNoOperand;  // Likewise, an operand whose items do.
};

constexpr Movement kMovements[] = {
    {OpId::kAt, Movement::Kind::kItem},
    {OpId::kCopy, Movement::Kind::kWhole},
    {OpId::kDetach, Movement::Kind::kWhole},
    {OpId::kIdentity, Movement::Kind::kWhole},
    {OpId::kList, Movement::Kind::kGather},
    {OpId::kOptional, Movement::Kind::kWhole},
    {OpId::kOptionalGetElement, Movement::Kind::kWhole},
    {OpId::kPick, Movement::Kind::kItems},
    {OpId::kSequenceAt, Movement::Kind::kItem},
    {OpId::kSequenceConstruct, Movement::Kind::kGather},
    {OpId::kSequenceEmpty, Movement::Kind::kGather},
    {OpId::kSequenceErase, Movement::Kind::kItems},
    {.op = OpId::kSequenceInsert, .kind = Movement::Kind::kItems, .new_item = 1},
    {.op = OpId::kSplice, .kind = Movement::Kind::kItems, .new_items = 3},
    {OpId::kUnwrap, Movement::Kind::kWhole},
};

ValueId MovedItem(ValueTable& values, ValueId sequence, ValueId index, ValueId result) {
  ValueList items = TakenItems(values, sequence);
  const std::span<const SizeId> position = values[index].elements;
  const std::optional<int64_t> at =
      position.size() == 1 ? values.sizes().AsConstant(position[0]) : std::nullopt;
  const int64_t count = std::ssize(items);
  if (at && values[sequence].kind != ValueKind::kOpenList && *at >= -count && *at < count) {
    items = {items[*at < 0 ? *at + count : *at]};
  }
  return Selected(values, CommonFacts(values, index), Inherited(values, result, items));
}

ValueId MovedItems(ValueTable& values, const Movement& movement, std::span<const ValueId> operands,
                   ValueId result) {
  FactTable& table = *values.facts();
  ValueList items;
  FactsId own = table.fixed();
  for (size_t at = 0; at < operands.size(); ++at) {
    const AbstractValue& operand = values[operands[at]];
    if (at == movement.new_item) {
      items.push_back(operands[at]);
    } else if (at == 0 || at == movement.new_items) {
      const ValueList taken = TakenItems(values, operands[at]);
      items.insert(items.end(), taken.begin(), taken.end());
      if (operand.kind != ValueKind::kTuple) own = table.Select(operand.facts, own);
    } else {
      own = table.Select(CommonFacts(values, operands[at]), own);
    }
  }
  ValueDraft list(values[result]);
  const bool is_open = list.head.kind == ValueKind::kOpenList;
  if (!is_open && list.head.kind != ValueKind::kList) return result;
  list.head.facts = own;
  for (ValueId& item : std::span(list.children).first(is_open ? 1 : list.children.size())) {
    item = Inherited(values, item, items);
  }
  return list.InternIn(values);
}

}  // namespace

ValueId MovedFacts(ValueTable& values, const ir::Primitive& primitive,
                   std::span<const ValueId> operands, ValueId result) {
  static const ir::OpTable<Movement> table{kMovements};
  const Movement* movement = table.Find(primitive);
  if (movement == nullptr) return {};
  switch (movement->kind) {
    case Movement::Kind::kWhole:
      return Inherited(values, result, operands.first(operands.empty() ? 0 : 1));
    case Movement::Kind::kGather: {
      const ValueId list = WithOwnFacts(values, values.Compound(ValueKind::kList, operands),
                                        values.facts()->fixed());
      return Inherited(values, result, {&list, 1});
    }
    case Movement::Kind::kItem:
      return operands.size() == 2 ? MovedItem(values, operands[0], operands[1], result) : result;
    default:
      return MovedItems(values, *movement, operands, result);
  }
}

}  // namespace anfer::analysis
