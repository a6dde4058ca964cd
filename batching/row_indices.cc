// Follows the integers that count rows, such as arange(batch), to where they index the batch.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "batching/nodes.h"
#include "batching/row_transfer.h"

namespace anfer::batching {

SymbolicSize BoundOf(const Shape& elements) {
  const std::vector<int64_t> numbers = NumbersOf(elements).value_or(std::vector<int64_t>());
  if (numbers.empty()) return {};
  const auto [lowest, highest] = std::minmax_element(numbers.begin(), numbers.end());
  return *lowest >= 0 && *highest < INT64_MAX ? SymbolicSize(*highest + 1) : SymbolicSize();
}

RowFact RowTransfer::MixedByPosition() const {
  return Mixed("lets a row's place in the batch into its values");
}

SymbolicSize RowTransfer::SingleOf(size_t operand) const {
  const Shape elements = call_.SizesOfInput(operand).elements;
  return elements.size() == 1 ? elements[0] : SymbolicSize();
}

bool RowTransfer::GivesInt64() const {
  const std::optional<Type>& type = call_.outputs()[output_].type;
  return type && type->dtype == DType::kInt64;
}

// Whether each element of the result is one of the first operand.
bool RowTransfer::Moves() const {
  return IsReshape(op_.name) || (op_.name == "Cast" && GivesInt64()) ||
         IsOneOf(op_.name, {"Expand", "Tile", "Transpose", "Slice", "Split", "Gather"});
}

SymbolicSize RowTransfer::BoundOfResult() const {
  if (op_.name == "Range") {
    if (SingleOf(0) != 0 || !result_.shape || !GivesInt64()) return {};
    const SymbolicSize count = PerRow((*result_.shape)[0]).value_or((*result_.shape)[0]);
    return SingleOf(2) == 1 || count == 1 ? count : SymbolicSize();
  }
  if (op_.name == "ArgMax" || op_.name == "ArgMin") {
    const Shape shape = call_.SizesOfInput(0).shape.value_or(Shape());
    const size_t axis = FromStart(IntAttribute(op_, "axis"), shape.size());
    return axis < shape.size() ? shape[axis] : SymbolicSize();
  }
  if (call_.size() > 0 && IsKnown(call_[0].below) && Moves()) return call_[0].below;
  if (!IsOneOf(op_.name, {"Add", "Mul"}) || !GivesInt64()) return {};
  const SymbolicSize& a = call_[0].below;
  const SymbolicSize& b = call_[1].below;
  if (op_.name == "Mul" && (a == 1 || b == 1)) return 1;
  if (!IsKnown(a) || !IsKnown(b)) return {};
  return op_.name == "Add" ? a + b - 1 : (a - 1) * (b - 1) + 1;
}

RowFact RowTransfer::OfRange() const {
  const std::optional<SymbolicSize> count = PerRow((*result_.shape)[0]);
  if (!count || !GivesInt64() || call_[0].kind != RowKind::kShared ||
      call_[2].kind != RowKind::kShared || !IsKnown(Times(*count, SingleOf(2)))) {
    return {RowKind::kSized};
  }
  return {.kind = RowKind::kRows, .stride = Times(*count, SingleOf(2)), .below = BoundOfResult()};
}

RowFact RowTransfer::OfNonZero() const {
  const Position& rows = call_[0].position;
  const std::optional<SymbolicSize> stride =
      rows.axis < ShapeOf(0).size() ? PerRow(ShapeOf(0)[rows.axis]) : std::nullopt;
  if (!stride || rows.outer != 1) return MixedByPosition();
  RowFact fact{.kind = RowKind::kEntries, .position = {1}, .stride = *stride, .below = *stride};
  if (ShapeOf(0).size() > 1) fact.column = {0, static_cast<int64_t>(rows.axis)};
  if (ShapeOf(0).size() == 2) fact.column->others_below = ShapeOf(0)[1 - rows.axis];
  return fact;
}

// Gives the result the offset that its operands have. Few operators keep one.
RowFact RowTransfer::WithOffset(RowFact fact) const {
  std::vector<size_t> shifted;
  for (size_t at = 0; at < call_.size(); ++at) {
    if (IsRead(at) && call_[at].has_offset()) shifted.push_back(at);
  }
  if (shifted.empty() || !fact.is_apart()) return fact;
  if (shifted.size() > 1) return MixedByPosition();
  const size_t at = shifted[0];
  fact.stride = call_[at].stride;
  if (call_[at].column)
    return at == 0 && Moves() ? FromColumns(std::move(fact)) : MixedByPosition();
  if (op_.name == "Add" || (at == 0 && (op_.name == "Sub" || Moves()))) return fact;
  if (op_.name == "Concat") return IntoColumn(std::move(fact), at);
  if (op_.name != "Mul" || call_[1 - at].kind != RowKind::kShared) return MixedByPosition();
  fact.stride = Times(fact.stride, SingleOf(1 - at));
  return IsKnown(fact.stride) ? fact : MixedByPosition();
}

// For a Concat that makes tuples of indices, of which one operand counts the rows.
RowFact RowTransfer::IntoColumn(RowFact fact, size_t shifted) const {
  RowFact::Column column{FromStart(IntAttribute(op_, "axis", 1), result_.shape->size())};
  if (ShapeOf(shifted)[column.axis] != 1) return MixedByPosition();
  for (size_t at = 0; at < shifted; ++at) {
    const std::optional<int64_t> width = ShapeOf(at)[column.axis].number();
    if (!width) return MixedByPosition();
    column.index += *width;
  }
  if (call_.size() > 1) fact.column = column;
  fact.below = call_[shifted].below;
  return fact;
}

// For an operator that moves tuples of indices, or takes some of their columns.
RowFact RowTransfer::FromColumns(RowFact fact) const {
  RowFact::Column column = *call_[0].column;
  if (column.axis >= ShapeOf(0).size()) return MixedByPosition();
  const AxisMap::Axis& own = map_->operands[0][column.axis];
  const AxisMap::Axes& axes = map_->results[output_];
  if (const size_t to = std::find(axes.begin(), axes.end(), own) - axes.begin(); to < axes.size()) {
    fact.column = {to, column.index, column.others_below};
    return (*result_.shape)[to] == ShapeOf(0)[column.axis] ? fact : MixedByPosition();
  }
  std::optional<int64_t> first;
  std::optional<int64_t> width = op_.name == "Gather" ? 1
                                 : column.axis < axes.size()
                                     ? (*result_.shape)[column.axis].number()
                                     : std::nullopt;
  if (op_.name == "Gather") first = SingleOf(1).number();
  if (op_.name == "Slice" && call_.size() > 1 && (call_.size() < 5 || SingleOf(4) == 1))
    first = SingleOf(1).number();
  if (op_.name == "Split") first = 0;
  for (size_t before = 0; op_.name == "Split" && first && width && before < output_; ++before) {
    const std::optional<int64_t> skipped =
        (*call_.SizesOfOutput(before).shape)[column.axis].number();
    first = skipped ? std::optional(*first + *skipped) : std::nullopt;
  }
  if (!width || first.value_or(-1) < 0) return MixedByPosition();
  column.index -= *first;
  if (column.index < 0 || column.index >= *width)
    return {.kind = fact.kind, .position = fact.position, .below = column.others_below};
  if (*width > 1) fact.column = column;
  return fact;
}

// Indices that lead each row to its own part of the batch's axis.
std::optional<RowFact> RowTransfer::OfIndexing() {
  const bool takes_tuples = IsOneOf(op_.name, {"GatherND", "ScatterND"});
  const bool scatters = IsOneOf(op_.name, {"ScatterND", "ScatterElements"});
  if ((!takes_tuples && !scatters && op_.name != "Gather") || !map_) return std::nullopt;
  const RowFact& data = call_[0];
  const RowFact& indices = call_[1];
  if (data.kind != RowKind::kRows || data.has_offset() || !indices.is_apart() ||
      !indices.has_offset() || data.position.axis >= ShapeOf(0).size() ||
      indices.position.axis >= ShapeOf(1).size()) {
    return std::nullopt;
  }
  RowFact fact{.kind = indices.kind, .position = indices.position};
  size_t axis = FromStart(IntAttribute(op_, "axis"), ShapeOf(0).size());
  if (takes_tuples) {
    const size_t last = ShapeOf(1).size() - 1;
    if (IntAttribute(op_, "batch_dims") != 0 || fact.position.axis == last ||
        (indices.column ? indices.column->axis != last : ShapeOf(1)[last] != 1))
      return MixedByPosition();
    axis = indices.column ? indices.column->index : 0;
  } else if (indices.column || (scatters && fact.position.axis != axis)) {
    return MixedByPosition();
  } else if (!scatters) {
    fact.position.axis += axis;
  }
  if (data.position != Position{axis} || PerRow(ShapeOf(0)[axis]) != indices.stride)
    return Mixed("has indices that do not lead each row to its own part of the data");
  if (scatters) {
    const RowFact& updates = call_[2];
    // ScatterElements reads no more updates than it has indices, however many there are.
    const bool is_any = updates.is_filled && takes_tuples;
    if (!is_any && updates.kind == RowKind::kMixed) return std::nullopt;
    if (!is_any &&
        (!AreAligned(1, 2) || updates.position != fact.position || updates.has_offset() ||
         (!takes_tuples && operands_[2].keys[axis] != operands_[1].keys[axis]))) {
      return MixedByPosition();
    }
    fact = RowFact::Rows(data.position);
  }
  if (!IsKnown(indices.below) || indices.below.IsAtMost(indices.stride) != true) {
    const std::string range = fmt::format("[0, {})", indices.stride.ToSize().text());
    if (!domain_.may_assume)
      return Mixed("reaches into another row if an index is outside " + range);
    call_.Warn(std::string(kAssumedIndex), "the indices of a row alone lie in " + range);
  }
  return fact;
}

}  // namespace anfer::batching
