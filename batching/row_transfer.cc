// Carries the batch through an operator by its axis map.

#include "batching/row_transfer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "batching/nodes.h"

namespace anfer::batching {
namespace {

constexpr const char* kImpure = "is not known to be pure, and may draw random numbers";

}  // namespace

RowTransfer::RowTransfer(const RowDomain& domain, Application<RowDomain>& call, size_t output)
    : domain_(domain),
      call_(call),
      op_(call.op()),
      output_(output),
      result_(call.SizesOfOutput(output)) {}

RowFact RowTransfer::Find() {
  if (!result_.elements.empty() && AreKnown(result_.elements)) {
    if (HasBatch(result_.elements)) return {RowKind::kSized};
    return {.kind = RowKind::kShared, .below = BoundOf(result_.elements)};
  }
  if (Count(RowKind::kShared) == call_.size())
    return call_.is_pure() ? RowFact{.kind = RowKind::kShared, .below = BoundOfResult()}
                           : Mixed(kImpure);
  for (size_t at = 0; at < call_.size(); ++at) {
    if (!operands_.emplace_back(call_.SizesOfInput(at)).shape) operands_.back().shape.emplace();
  }
  map_ = call_.axis_map();
  is_shape_settled_ = map_ && IsShapeSettled();
  RowFact fact = OfOperands();
  fact.is_filled = IsFilled();
  return fact;
}

RowFact RowTransfer::OfOperands() {
  if (std::optional<RowFact> indexed = OfIndexing()) return *std::move(indexed);
  for (size_t at = 0; at < call_.size(); ++at) {
    if (IsRead(at) && call_[at].kind == RowKind::kMixed) return call_[at];
  }
  if (IsOneOf(op_.name, {"Shape", "Size"})) return OfShape();
  if (Count(RowKind::kRows) + Count(RowKind::kEntries) == 0) return WithoutRows();
  if (std::optional<RowFact> blocks = OfBlocks()) return *std::move(blocks);
  if (Count(RowKind::kSized) > 0) return Mixed("brings the batch's size into the rows");
  return map_ ? WithOffset(OfMap()) : WithoutMap();
}

bool RowTransfer::HasBatch(const Shape& sizes) const {
  return std::any_of(sizes.begin(), sizes.end(),
                     [&](const SymbolicSize& size) { return FindName(size, domain_.batch); });
}

std::optional<SymbolicSize> RowTransfer::PerRow(const SymbolicSize& size) const {
  const std::optional<SymbolicSize> batch = FindName(size, domain_.batch);
  const std::optional<SymbolicSize> rest = batch ? Quotient(size, *batch) : std::nullopt;
  return rest && !HasBatch({*rest}) ? rest : std::nullopt;
}

// Whether the result's shape is known without the shape operands: each size is a formula, or is
// that of the first operand's axis which the map takes it from.
bool RowTransfer::IsShapeSettled() const {
  for (size_t axis = 0; axis < result_.shape->size(); ++axis) {
    if (IsKnown((*result_.shape)[axis])) continue;
    const AxisMap::Axes& given = map_->operands[0];
    const AxisMap::Axis& own = map_->results[output_][axis];
    const size_t from = std::find(given.begin(), given.end(), own) - given.begin();
    if (map_->IsShapeOperand(0) || own.empty() || from == given.size() || result_.keys[axis] == 0 ||
        operands_[0].keys[from] != result_.keys[axis])
      return false;
  }
  return true;
}

size_t RowTransfer::Count(RowKind kind) const {
  size_t count = 0;
  for (size_t at = 0; at < call_.size(); ++at) count += IsRead(at) && call_[at].kind == kind;
  return count;
}

bool RowTransfer::IsFilled() const {
  if (op_.name == "ConstantOfShape") return true;
  if (op_.name != "Expand" && !IsReshape(op_.name)) return false;
  const std::optional<Shape> shape = call_.SizesOfInput(0).shape;
  return call_[0].is_filled || (call_[0].kind == RowKind::kShared && shape &&
                                std::count(shape->begin(), shape->end(), 1) == std::ssize(*shape));
}

RowFact RowTransfer::OfShape() const {
  const int64_t rank = std::ssize(ShapeOf(0));
  const auto [start, end] = AxesOfShape(op_, rank);
  const auto axis = static_cast<int64_t>(call_[0].position.axis);
  if (call_[0].is_apart() && axis < rank && (axis < start || axis >= end)) return RowFact::Shared();
  return call_[0].kind == RowKind::kEntries ? Mixed("counts the entries of all rows")
                                            : RowFact{RowKind::kSized};
}

// Whether the batch's size shows on this axis of the result alone, and there as a factor.
bool RowTransfer::FitsResult(const Position& position) const {
  Shape others = result_.shape.value_or(Shape());
  if (position.axis >= others.size()) return false;
  const SymbolicSize own = std::exchange(others[position.axis], 1);
  return !HasBatch(others) && (!IsKnown(own) || PerRow(own));
}

// The batch's size may give rise to rows, as where a constant is expanded to it.
RowFact RowTransfer::WithoutRows() const {
  if (!call_.is_pure()) return Mixed(kImpure);
  if (!call_.outputs()[output_].reals.empty()) return RowFact::Shared();
  if (op_.name == "Range" && result_.shape) return OfRange();
  if (!is_shape_settled_ || Count(RowKind::kSized) > 0) return {RowKind::kSized};
  if (!HasBatch(*result_.shape)) return {.kind = RowKind::kShared, .below = BoundOfResult()};
  for (uint32_t factor = 0; factor < map_->factors.size(); ++factor) {
    const auto has_it = [&](const AxisMap::Axes& axes) { return HasFactor(axes, factor); };
    const std::optional<Position> position = PositionOf(*map_, map_->results[output_], {factor});
    if (!position || !CanHoldRows(map_->factors[factor]) || !PerRow(map_->factors[factor].size) ||
        !FitsResult(*position) ||
        std::any_of(map_->operands.begin(), map_->operands.end(), has_it)) {
      continue;
    }
    return {.kind = RowKind::kRows,
            .position = *position,
            .is_repeated = map_->results[output_][position->axis].size() == 1,
            .below = BoundOfResult()};
  }
  return {RowKind::kSized};
}

// The first operand with rows. One that is repeated would fit any part of its axis.
size_t RowTransfer::Leader() const {
  size_t leader = call_.size();
  for (size_t at = 0; at < call_.size(); ++at) {
    if (!IsRead(at) || !call_[at].is_apart()) continue;
    if (!call_[at].is_repeated) return at;
    leader = std::min(leader, at);
  }
  return leader;
}

// Each list of entries has a size of its own, which tells it from the others.
bool RowTransfer::AreAligned(size_t a, size_t b) const {
  const auto key = [&](size_t at) {
    const size_t axis = call_[at].position.axis;
    return axis < operands_[at].keys.size() ? operands_[at].keys[axis] : 0;
  };
  return call_[a].kind == call_[b].kind &&
         (call_[a].kind == RowKind::kRows || (key(a) != 0 && key(a) == key(b)));
}

// An axis may hold the whole batch several times over, as where two inputs share one encoder. Such
// blocks can be joined and parted, though an axis map says nothing of that axis.
std::optional<RowFact> RowTransfer::OfBlocks() const {
  const bool joins = op_.name == "Concat";
  const bool slices = op_.name == "Slice";
  const size_t axis = call_[0].position.axis;
  if ((!joins && !slices && op_.name != "Split") || !call_.is_pure() || axis >= ShapeOf(0).size())
    return std::nullopt;
  const std::optional<int64_t> named = !slices            ? IntAttribute(op_, "axis", joins ? 1 : 0)
                                       : call_.size() > 3 ? SingleOf(3).number()
                                                          : 0;
  const std::optional<SymbolicSize> block = Quotient(ShapeOf(0)[axis], call_[0].position.outer);
  if (!named || FromStart(*named, ShapeOf(0).size()) != axis || !block || !PerRow(*block))
    return std::nullopt;
  const auto blocks_in = [&](const SymbolicSize& size) {
    return Quotient(size, *block).value_or(SymbolicSize()).number().value_or(-1);
  };
  const auto blocks_of = [&](const std::optional<Shape>& shape) {
    return shape && axis < shape->size() ? blocks_in((*shape)[axis]) : -1;
  };
  for (size_t at = 0; at < (joins ? call_.size() : 1); ++at) {
    if (call_[at].kind != RowKind::kRows || call_[at].has_offset() ||
        call_[at].position != Position{axis, blocks_of(operands_[at].shape)})
      return std::nullopt;
  }
  if (slices &&
      (call_.size() < 3 || blocks_in(SingleOf(1)) < 0 || (call_.size() > 4 && SingleOf(4) != 1)))
    return std::nullopt;
  for (size_t output = 0; output <= output_; ++output) {
    if (blocks_of(call_.SizesOfOutput(output).shape) < 1) return std::nullopt;
  }
  const Position position{axis, blocks_of(result_.shape)};
  if (position == call_[0].position || !FitsResult(position)) return std::nullopt;
  return RowFact::Rows(position);
}

RowFact RowTransfer::OfMap() const {
  const size_t leader = Leader();
  const RowFact& lead = call_[leader];
  const Shape& shape = ShapeOf(leader);
  const SymbolicSize size =
      lead.position.axis < shape.size() ? shape[lead.position.axis] : SymbolicSize();
  const std::optional<FactorPosition> rows =
      FactorAt(*map_, map_->operands[leader], lead.position,
               FindName(size, domain_.batch).value_or(SymbolicSize()));
  if (!rows || !CanHoldRows(map_->factors[rows->factor])) {
    if (IsReshape(op_.name))
      return Mixed("splits or merges the batch's axis in an order that mixes rows");
    const bool reduces = rows && map_->factors[rows->factor].role == AxisMap::Role::kReduced;
    return Mixed(fmt::format("{} axis {} of operand {}, which holds the batch",
                             reduces ? "reduces" : "works across", lead.position.axis, leader));
  }
  for (size_t at = 0; at < call_.size(); ++at) {
    if (!IsRead(at)) continue;
    const RowFact& fact = call_[at];
    if (fact.kind == RowKind::kShared) {
      if (!HasFactor(map_->operands[at], rows->factor)) continue;
      return Mixed(
          fmt::format("gives each row its own part of operand {}, which has no batch", at));
    }
    const std::optional<Position> wanted = PositionOf(*map_, map_->operands[at], *rows);
    if (!wanted || wanted->axis != fact.position.axis ||
        (*wanted != fact.position && !fact.is_repeated) || !AreAligned(leader, at))
      return Mixed("pairs each row with other rows: the batch lies differently in its operands");
  }
  const std::optional<Position> position = PositionOf(*map_, map_->results[output_], *rows);
  const bool is_whole = position && map_->results[output_][position->axis].size() == 1;
  const bool keeps_entries =
      is_whole && result_.keys[position->axis] == operands_[leader].keys[lead.position.axis];
  if (!position || !FitsResult(*position) || (lead.kind == RowKind::kEntries && !keeps_entries))
    return Mixed("gives a shape in which the batch is not one factor of one axis");
  return {.kind = lead.kind,
          .position = *position,
          .is_repeated = lead.is_repeated && is_whole,
          .below = BoundOfResult()};
}

// The fact of a list holds of each item, and says that the batch did not choose its length.
RowFact RowTransfer::OfList() const {
  const bool splits = op_.name == "SplitToSequence";
  const size_t rank = (splits ? ShapeOf(0) : result_.shape.value_or(Shape())).size();
  const size_t axis = FromStart(IntAttribute(op_, "axis"), rank);
  const bool adds_axis = IntAttribute(op_, "new_axis") != 0;
  const bool drops_axis = IntAttribute(op_, "keepdims", 1) == 0;
  Position position = call_[0].position;
  if (axis >= rank || (axis == position.axis && !adds_axis))
    return Mixed("may work across the axis that holds the batch");
  if (axis > position.axis) return RowFact::Rows(position);
  // Given lengths, the standard ignores keepdims, but ONNX Runtime does not always.
  if (drops_axis && call_.size() > 1 && call_.inputs()[1].type)
    return Mixed("may or may not drop an axis before the batch");
  position.axis = position.axis + adds_axis - drops_axis;
  return RowFact::Rows(position);
}

RowFact RowTransfer::WithoutMap() const {
  if (op_.name == "DynamicQuantizeLinear") return Mixed("finds one scale for the whole batch");
  if (op_.name == "BatchNormalization") return Mixed("takes its statistics from the whole batch");
  if (call_[0].kind == RowKind::kRows && !call_[0].has_offset() &&
      Count(RowKind::kShared) + 1 == call_.size()) {
    if (op_.name == "NonZero") return OfNonZero();
    if (op_.name == "SequenceLength") return RowFact::Shared();
    if (IsOneOf(op_.name, {"SplitToSequence", "ConcatFromSequence"})) return OfList();
  }
  if (!call_.is_pure()) return Mixed(kImpure);
  return Mixed("has no axis map here, so nothing proves that it keeps the rows apart");
}

}  // namespace anfer::batching
