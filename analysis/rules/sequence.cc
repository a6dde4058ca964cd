// Operators on sequences and optionals.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/value_table.h"
#include "analysis/rules/failures.h"
#include "analysis/rules/op_context.h"
#include "analysis/rules/shared_rules.h"
#include "analysis/symbolic/size_table.h"

namespace anfer::analysis {
namespace {

using ir::DType;

constexpr Failure kNoSuchItem = {"index-range", "position {} is out of range for {} items"};
constexpr Failure kPieceTooShort = {"split-sizes", "a piece cannot have length {}"};

// Longer sequences are described by one item that stands for all.
constexpr int64_t kMaxListedItems = 256;

// A sequence operand.
class Items {
 public:
  Items(OpContext& op, int input) : op_(op), value_(op.values()[op.ValueOf(input)]) {}

  bool is_listed() const { return value_.kind == ValueKind::kList; }
  bool is_open() const { return value_.kind == ValueKind::kOpenList; }
  bool is_cut() const { return is_open() && value_.children.size() == 2; }
  const AbstractValue& value() const { return value_; }
  std::vector<ValueId> List() const { return {value_.children.begin(), value_.children.end()}; }

  Size length() const {
    if (is_listed()) return std::ssize(value_.children);
    return is_open() ? Size(op_.algebra(), value_.dims[0]) : Size();
  }

  // What holds of every item, and of `extra` if that is valid.
  Tensor Common(ValueId extra = {}) const {
    std::vector<ValueId> items = is_listed() ? List() : std::vector<ValueId>();
    if (!is_listed()) items.push_back(is_open() ? value_.children[0] : kUnknown);
    if (extra.valid()) items.push_back(extra);
    if (items.empty()) return {.dtype = value_.dtype};
    const Tensor first = op_.Decode(items[0]);
    Tensor common = {.dtype = first.dtype, .has_rank = first.has_rank, .shape = first.shape};
    for (const ValueId id : items) {
      const Tensor item = op_.Decode(id);
      if (common.dtype == DType::kUnknown) common.dtype = item.dtype;
      if (!item.has_rank || item.rank() != common.rank()) common = {.dtype = common.dtype};
      for (int axis = 0; axis < common.rank(); ++axis) {
        if (!item.shape[axis].SameAs(common.shape[axis])) common.shape[axis] = {};
      }
    }
    return common;
  }

 private:
  OpContext& op_;
  const AbstractValue& value_;
};

// An empty list keeps the dtype that its items would have.
void ReturnList(OpContext& op, std::span<const ValueId> items, DType dtype) {
  op.ReturnValue(op.values().Intern({.kind = ValueKind::kList,
                                     .dtype = items.empty() ? dtype : DType::kUnknown,
                                     .children = items}));
}

void ReturnOpenSequence(OpContext& op, const Tensor& item, Size length) {
  op.ReturnValue(op.values().OpenList(op.Encode(item), length.Id(op.values().sizes())));
}

// An operand as an item, where it is no longer weakly typed.
ValueId AsItem(OpContext& op, int input) {
  Tensor item = op.In(input);
  item.is_scalar = false;
  item.columns.clear();
  return op.Encode(item);
}

// Requires a position in [-length, length + room), and counts it from the front.
Size PositionIn(OpContext& op, Size position, Size length, int room) {
  if (!position.has_data()) {
    op.Require(position >= -length && position < length + room, kNoSuchItem, {position, length});
  }
  if (SurelyAtMost(0, position)) return position;
  return SurelyAtMost(position, -1) ? position + length : Size();
}

void InferSequenceEmpty(OpContext& op) {
  ReturnList(op, {}, op.DTypeAttribute("dtype", DType::kFloat32));
}

void InferSequenceConstruct(OpContext& op) {
  std::vector<ValueId> items;
  items.reserve(op.input_count());
  for (int input = 0; input < op.input_count(); ++input) items.push_back(AsItem(op, input));
  ReturnList(op, items, DType::kUnknown);
}

void InferSequenceLength(OpContext& op) { op.Return({}).elements = {Items(op, 0).length()}; }

void InferSequenceAt(OpContext& op) {
  const Items items(op, 0);
  const Size position = PositionIn(op, op.Single(1), items.length(), 0);
  if (items.is_listed() && position.number()) {
    op.ReturnValue(items.value().children[*position.number()]);
    return;
  }
  if (items.is_open() && op.values()[items.value().children[0]].kind == ValueKind::kMap) {
    op.ReturnValue(items.value().children[0]);
    return;
  }
  Tensor& item = op.Out() = items.Common();
  if (!items.is_cut()) return;
  const Tensor whole = op.Decode(items.value().children[1]);
  const uint32_t axis = items.value().tag;
  const Size piece(op.algebra(), items.value().dims[1]);
  if (item.rank() == whole.rank() && !item.shape[axis].known() && !position.has_data()) {
    item.shape[axis] = Min(piece, whole.shape[axis] - position * piece);
  }
}

void InferSequenceInsert(OpContext& op) {
  const Items items(op, 0);
  const DType held = items.Common().dtype;
  if (held != DType::kUnknown && op.In(1).dtype != DType::kUnknown && held != op.In(1).dtype) {
    op.Refuse("dtype", fmt::format("cannot put {} into a sequence of {}",
                                   ir::LongName(op.In(1).dtype), ir::LongName(held)));
  }
  const Size length = items.length();
  const Size position = op.Has(2) ? PositionIn(op, op.Single(2), length, 1) : length;
  if (!items.is_listed() || !position.number() || length.number() >= kMaxListedItems) {
    return ReturnOpenSequence(op, items.Common(AsItem(op, 1)), length + 1);
  }
  std::vector<ValueId> list = items.List();
  list.insert(list.begin() + *position.number(), AsItem(op, 1));
  ReturnList(op, list, held);
}

void InferSequenceErase(OpContext& op) {
  const Items items(op, 0);
  const Size position = PositionIn(op, op.Has(1) ? op.Single(1) : -1, items.length(), 0);
  if (!items.is_listed() || !position.number()) {
    return ReturnOpenSequence(op, items.Common(), Max(items.length() - 1, 0));
  }
  std::vector<ValueId> list = items.List();
  list.erase(list.begin() + *position.number());
  ReturnList(op, list, items.Common().dtype);
}

void ReturnPieces(OpContext& op, Tensor item, int axis, const Shape& lengths, bool keeps_axis) {
  std::vector<ValueId> pieces;
  Size offset = 0;
  for (const Size length : lengths) {
    op.Require(length >= 0, kPieceTooShort, {length});
    item.shape[axis] = length.has_data() ? Size() : length;
    Tensor piece = item;
    Rearrange(op.In(0), piece, [&](Integers& position) {
      position[axis] = (offset + position[axis]).number().value_or(-1);
    });
    if (!keeps_axis) piece.shape.erase(piece.shape.begin() + axis);
    pieces.push_back(op.Encode(piece));
    offset = offset + length;
  }
  op.RequireEqual(offset, op.In(0).shape[axis], kPiecesDiffer);
  ReturnList(op, pieces, item.dtype);
}

void InferSplitToSequence(OpContext& op) {
  Tensor item = {.dtype = op.In(0).dtype};
  ReturnOpenSequence(op, item, {});
  item.shape = op.ShapeOfAtLeast(0, 1);
  item.has_rank = true;
  const ValueId whole = op.Encode(item);
  const int axis = op.Axis(op.Int("axis"), item.rank());
  const Size size = item.shape[axis];
  const bool keeps_axis = op.Has(1) || op.Flag("keepdims", true);
  // The specification ignores keepdims beside a split; ONNX Runtime does not, for a single number.
  const bool is_vector = op.In(1).rank() > 0;
  if (op.Has(1) && !is_vector && !op.Flag("keepdims", true)) return;
  if (op.Has(1) && (is_vector || !op.In(1).has_rank)) {
    const std::optional<Shape> lengths = is_vector ? op.Vector(1) : std::nullopt;
    if (lengths && !lengths->empty()) return ReturnPieces(op, item, axis, *lengths, true);
    item.shape[axis] = {};
    return ReturnOpenSequence(op, item, {});
  }

  Size piece = op.Has(1) ? op.Single(1) : 1;
  if (piece.has_data()) piece = {};
  op.Require(piece >= 1, kPieceTooShort, {piece});
  const Size count = CeilDiv(size, piece);
  if (const int64_t listed = count.number().value_or(-1);
      listed >= 0 && listed <= kMaxListedItems) {
    Shape lengths(listed, piece);
    if (listed > 0) lengths.back() = size - (listed - 1) * piece;
    return ReturnPieces(op, item, axis, lengths, keeps_axis);
  }
  item.shape[axis] = (size % piece).Is(0) || piece.Is(1) ? piece : Size();
  if (!keeps_axis) item.shape.erase(item.shape.begin() + axis);
  SizeTable& table = op.values().sizes();
  op.ReturnValue(op.values().Intern({.kind = ValueKind::kOpenList,
                                     .tag = static_cast<uint32_t>(axis),
                                     .dims = {{count.Id(table), piece.Id(table)}},
                                     .children = {{op.Encode(item), whole}}}));
}

void InferConcatFromSequence(OpContext& op) {
  const Items items(op, 0);
  const Tensor common = items.Common();
  op.Out().dtype = common.dtype;
  op.Require(items.length() >= 1, {"empty-sequence", "cannot concatenate an empty sequence"});
  const bool stacks = op.Flag("new_axis");
  int64_t axis = op.Int("axis");
  if (items.is_listed()) {
    std::vector<Tensor> tensors;
    std::vector<const Tensor*> parts;
    tensors.reserve(items.value().children.size());
    for (const ValueId id : items.value().children) {
      Tensor& part = tensors.emplace_back(op.Decode(id));
      if (stacks && part.has_rank) {
        part.shape.insert(part.shape.begin() + op.Axis(axis, part.rank() + 1), 1);
      }
      parts.push_back(&part);
    }
    ReturnConcatenated(op, parts, axis);
    return;
  }
  if (!common.has_rank) return;
  Shape shape = common.shape;
  axis = op.Axis(axis, common.rank() + (stacks ? 1 : 0));
  if (stacks) shape.insert(shape.begin() + axis, 1);
  shape[axis] = shape[axis] * items.length();
  if (items.is_cut() && !stacks && items.value().tag == axis) {
    const Tensor whole = op.Decode(items.value().children[1]);
    if (whole.rank() == common.rank()) shape = whole.shape;
  }
  op.Return(std::move(shape));
}

// The value of a declared type, with no size taken on trust.
ValueId Declared(ValueTable& values, const ir::Type& type) {
  if (type.kind == ir::Type::Kind::kTensor) {
    std::vector<SizeId> dims;
    for (const ir::Dim& dim : type.dims) {
      dims.push_back(dim.kind == ir::Dim::Kind::kNumber ? values.sizes().Constant(dim.number)
                                                        : SizeId{});
    }
    return type.has_rank ? values.Tensor(type.dtype, dims) : values.UnrankedTensor(type.dtype);
  }
  if (type.kind != ir::Type::Kind::kList || type.children.empty()) return kUnknown;
  return values.OpenList(Declared(values, type.children[0]), {});
}

void InferOptional(OpContext& op) {
  const auto* type = std::get_if<ir::Type>(op.Attribute("type"));
  if (!op.Has(0) && type == nullptr) op.Refuse("attribute", "an empty optional needs a type");
  const ValueId content = op.Has(0) ? op.ValueOf(0) : Declared(op.values(), *type);
  const SizeId is_present = Size(op.Has(0) ? 1 : 0).Id(op.values().sizes());
  op.ReturnValue(op.values().Intern(
      {.kind = ValueKind::kOptional, .elements = {&is_present, 1}, .children = {&content, 1}}));
}

Size Presence(OpContext& op) {
  const AbstractValue& value = op.values()[op.ValueOf(0)];
  if (value.kind == ValueKind::kUnknown) return {};
  if (value.kind != ValueKind::kOptional) return op.Has(0) ? 1 : 0;
  return value.elements.empty() ? Size() : Size(op.algebra(), value.elements[0]);
}

void InferOptionalHasElement(OpContext& op) { op.Return({}).elements = {Presence(op)}; }

void InferOptionalGetElement(OpContext& op) {
  if (Presence(op).Is(0)) op.Refuse("empty-optional", "the optional is empty");
  const AbstractValue& value = op.values()[op.ValueOf(0)];
  op.ReturnValue(value.kind == ValueKind::kOptional ? value.children[0] : op.ValueOf(0));
}

constexpr OpRule kSequenceRules[] = {
    {op::kSequenceEmpty, InferSequenceEmpty},
    {op::kSequenceConstruct, InferSequenceConstruct},
    {op::kSequenceLength, InferSequenceLength},
    {op::kSequenceAt, InferSequenceAt},
    {op::kSequenceInsert, InferSequenceInsert},
    {op::kSequenceErase, InferSequenceErase},
    {op::kSplitToSequence, InferSplitToSequence},
    {op::kConcatFromSequence, InferConcatFromSequence},
    {{op::kOptional, 1, 28}, InferOptional},
    {{op::kOptionalHasElement, 1, 28}, InferOptionalHasElement},
    {{op::kOptionalGetElement, 1, 28}, InferOptionalGetElement},
};

}  // namespace

std::span<const OpRule> SequenceRules() { return kSequenceRules; }

}  // namespace anfer::analysis
