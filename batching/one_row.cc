#include "batching/one_row.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace anfer::batching {
namespace {

// The first row of a constant, if the others only add the offset to it.
std::optional<Tensor> FirstRow(const Tensor& tensor, const Position& position, int64_t batch,
                               const RowOffset& offset) {
  const int64_t width = BitWidth(tensor.dtype) / 8;
  if (width == 0 || BitWidth(tensor.dtype) % 8 != 0 || tensor.bytes.empty() ||
      (offset.stride != 0 && tensor.dtype != DType::kInt64))
    return std::nullopt;
  int64_t blocks = *position.outer.number();
  for (size_t axis = 0; axis < position.axis; ++axis) blocks *= tensor.shape[axis];
  const int64_t length = std::ssize(tensor.bytes) / (blocks * batch);
  Tensor row{tensor.dtype, tensor.shape};
  row.shape[position.axis] /= batch;
  for (int64_t block = 0; block < blocks; ++block) {
    const char* first = tensor.bytes.data() + block * batch * length;
    row.bytes.append(first, length);
    for (int64_t at = 0; at < batch * length; at += width) {
      if (offset.stride == 0 ||
          (offset.column && at / width % tensor.shape.back() != offset.column)) {
        if (std::memcmp(first + at, first + at % length, width) != 0) return std::nullopt;
        continue;
      }
      int64_t own = 0;
      int64_t index = 0;
      std::memcpy(&own, first + at % length, sizeof own);
      std::memcpy(&index, first + at, sizeof index);
      if (own < 0 || own >= offset.stride || index != own + at / length * offset.stride)
        return std::nullopt;
    }
  }
  return row;
}

// Whether `place` is an ArgMax or an ArgMin, and each start leaves room for it in its own row.
bool StaysInItsRow(const NodeView& starts, const NodeView& place, int64_t stride) {
  if (!IsOneOf(OperatorNameOf(place), {"ArgMax", "ArgMin"})) return false;
  const Shape shape = place.operands()[0].shape().value_or(Shape());
  const size_t axis = FromStart(IntAttribute(*place.op(), "axis"), shape.size());
  const std::optional<Tensor> tensor = starts.tensor();
  if (axis >= shape.size() || !shape[axis].number() || !tensor) return false;
  for (size_t at = 0; at + sizeof(int64_t) <= tensor->bytes.size(); at += sizeof(int64_t)) {
    int64_t start = 0;
    std::memcpy(&start, tensor->bytes.data() + at, sizeof start);
    if (start % stride > stride - *shape[axis].number()) return false;
  }
  return true;
}

}  // namespace

Program RowCutter::Cut(const BatchAxes& axes, OutputPositions& positions) {
  const Graph graph = out_.builder().AddGraphLike(model_.entry);
  out_.Enter(graph);
  for (const NodeView& input : model_.entry.parameters()) {
    const auto axis = axes.find(input.name());
    Cutting& value = values_[input.id()];
    value.node = out_.builder().ParameterLike(
        graph, input,
        axis != axes.end() ? std::optional(WithSize(input, axis->second, 1)) : std::nullopt);
    if (axis != axes.end()) value.positions = {Position{axis->second}};
  }
  CutBody(model_.entry);
  std::vector<Node> outputs;
  for (const NodeView& output : OutputsOf(model_.entry)) {
    const Cutting value = ValueOf(output);
    if (value.fault) throw Error(*value.fault);
    if (!value.positions.empty() && !value.positions[0]->outer.number())
      throw Error(*Fault(output, "interleaves the rows").fault);
    std::optional<Node> row;
    if (value.positions.empty() && !output.shape().value_or(Shape()).empty() &&
        (*output.shape())[0] == batch_)
      row = RowOf(output, {});
    outputs.push_back(row.value_or(value.node));
    positions.push_back(row                       ? Position()
                        : value.positions.empty() ? std::nullopt
                                                  : value.positions[0]);
  }
  return model_.Finish(out_, graph, outputs);
}

void RowCutter::CutBody(const ContextView& context) {
  for (const NodeView& node : context.nodes()) {
    owners_.emplace(node.id(), node);
    values_[node.id()] = Visit(node);
  }
}

RowCutter::Cutting RowCutter::ValueOf(const NodeView& value) {
  if (value.kind() != NodeView::Kind::kConstant) return values_.at(value.id());
  return {out_.builder().ConstantLike(value)};
}

RowCutter::Cutting RowCutter::Fault(const NodeView& node, const std::string& problem) const {
  const std::string message = fmt::format("{} {}, so the batch of {} cannot be taken apart",
                                          NoteOn(node, "").op, problem, batch_);
  return {.fault = ErrorAt(&node, "rows-mix", message).diagnostic()};
}

RowCutter::Cutting RowCutter::Visit(const NodeView& node) {
  out_.At(node);
  const std::string name = OperatorNameOf(node);
  std::optional<Cutting> faulty;
  bool has_rows = false;
  for (const NodeView& source : SourcesOf(node)) {
    const Cutting& value = values_.at(source.id());
    has_rows |= !value.positions.empty();
    if (value.fault && !faulty) faulty = value;
  }
  if (name == "tuple") return {};
  if (!has_rows && !faulty)
    return {out_.Copy(node, [this](const NodeView& each) { return values_.at(each.id()).node; })};
  if (name == "switch") return faulty.value_or(Cutting{.positions = {std::nullopt}});
  if (IsOneOf(name, {"Gather", "GatherND", "ScatterND"})) {
    if (std::optional<Cutting> indexed = Indexed(node, name)) return *std::move(indexed);
  }
  if (faulty) return *std::move(faulty);
  const std::vector<NodeView> operands = node.operands();
  if (name == "getitem") {
    const Cutting tuple = ValueOf(operands[0]);
    Cutting item{out_.Reapply(node, {tuple.node, ValueOf(operands[1]).node})};
    if (const auto position = tuple.positions.at(*operands[1].elements()[0].number()))
      item.positions = {position};
    return item;
  }
  if (IsOneOf(name, {"Shape", "Size"})) return SizesOfWhole(node);
  if (ZipMapOf(node) && ValueOf(operands[0]).positions[0] == Position())
    return {out_.Reapply(node, {ValueOf(operands[0]).node}), {Position()}};
  if (name.empty()) return CutIf(node);
  if (IsOneOf(name, {"Loop", "Scan"})) return CutLoop(node);
  return Forward(node, name);
}

RowCutter::Cutting RowCutter::SizesOfWhole(const NodeView& node) {
  const NodeView x = node.operands()[0];
  const Cutting row = ValueOf(x);
  if (!x.shape()) return Fault(node, "reads a shape of unknown rank");
  Ints times(x.shape()->size(), 1);
  times[row.positions[0]->axis] = batch_;
  if (OperatorNameOf(node) == "Size")
    return {out_.Onnx("Mul", {out_.Reapply(node, {row.node}), out_.Number(batch_)})};
  const auto [start, end] = AxesOfShape(*node.op(), std::ssize(times));
  times = Ints(times.begin() + start, times.begin() + end);
  return {out_.Onnx("Mul", {out_.Reapply(node, {row.node}), out_.Vector(times)})};
}

// Where the batch goes through a reshape between two static shapes.
std::optional<Position> RowCutter::Reshaped(const NodeView& from, const Position& position,
                                            const NodeView& to) const {
  const std::optional<Ints> before = NumbersOf(from.shape().value_or(Shape{{}}));
  const std::optional<Ints> after = NumbersOf(to.shape().value_or(Shape{{}}));
  return before && after ? PositionAfterReshape(*before, position, batch_, *after) : std::nullopt;
}

Node RowCutter::ReshapedRow(const NodeView& node, Node row, const Position& position) {
  Ints shape = *NumbersOf(*node.shape());
  shape[position.axis] /= batch_;
  const Node reshaped = out_.Onnx("Reshape", {row, out_.Vector(shape)});
  out_.builder().NameLike(reshaped, node);
  return reshaped;
}

RowCutter::Cutting RowCutter::Forward(const NodeView& node, const std::string& name) {
  const std::vector<NodeView> operands = node.operands();
  const std::optional<AxisMap> map = node.axis_map();
  if (!map) return Fault(node, "has no axis map");
  size_t leader = 0;
  while (leader < operands.size() &&
         (map->IsShapeOperand(leader) || ValueOf(operands[leader]).is_shared()))
    ++leader;
  if (leader == operands.size()) return Fault(node, "takes its shape from the rows");
  const Cutting row = ValueOf(operands[leader]);
  if (IsReshape(name)) {
    if (const std::optional<Position> position = Reshaped(operands[0], *row.positions[0], node))
      return {ReshapedRow(node, row.node, *position), {position}};
  }
  const auto rows = FactorAt(*map, map->operands[leader], *row.positions[0], batch_);
  Cutting cut;
  for (const AxisMap::Axes& axes : map->results) {
    const std::optional<Position> position = rows ? PositionOf(*map, axes, *rows) : std::nullopt;
    if (!position || !CanHoldRows(map->factors[rows->factor])) return Fault(node, "mixes the rows");
    cut.positions.push_back(position);
  }
  const std::optional<Node> applied = Apply(node, *map, *rows, *cut.positions[0], {});
  if (!applied) return Fault(node, "treats the rows differently");
  cut.node = *applied;
  return cut;
}

// Which operand brings the offset that the result must have.
std::optional<std::pair<size_t, RowOffset>> RowCutter::SourceOfOffset(const NodeView& node,
                                                                      const RowOffset& offset) {
  const Operator op = *node.op();
  const std::vector<NodeView> operands = node.operands();
  const Shape shape = *node.shape();
  if (op.name == "Concat" && offset.column &&
      FromStart(IntAttribute(op, "axis"), shape.size()) + 1 == shape.size()) {
    int64_t column = *offset.column;
    for (size_t at = 0; at < operands.size() && operands[at].shape()->back().number(); ++at) {
      const int64_t width = *operands[at].shape()->back().number();
      if (column < width)
        return {{at, {offset.stride, width == 1 ? std::nullopt : std::optional(column)}}};
      column -= width;
    }
  }
  for (size_t at = 0; op.name == "Add" && !offset.column && at < 2; ++at) {
    if (StaysInItsRow(operands[at], operands[1 - at], offset.stride)) return {{at, offset}};
  }
  const Shape given = operands[0].shape().value_or(Shape());
  const bool keeps_columns = !offset.column || (!given.empty() && given.back() == shape.back());
  if (keeps_columns && (IsReshape(op.name) || op.name == "Expand")) return {{0, offset}};
  return std::nullopt;
}

// The node for one row, given the factor that holds the batch.
std::optional<Node> RowCutter::Apply(const NodeView& node, const AxisMap& map,
                                     const FactorPosition& rows, const Position& position,
                                     const RowOffset& offset) {
  const std::vector<NodeView> views = node.operands();
  const auto shifted = offset.stride != 0 ? SourceOfOffset(node, offset) : std::nullopt;
  if (offset.stride != 0 && (!shifted || !HasFactor(map.operands[shifted->first], rows.factor)))
    return std::nullopt;
  // Without axes, Squeeze would take away the one row too.
  if (OperatorNameOf(node) == "Squeeze" && IntsOf(node, "axes", 1).value_or(Ints()).empty())
    return std::nullopt;
  std::vector<Node> operands;
  for (size_t at = 0; at < views.size(); ++at) {
    const Cutting whole = ValueOf(views[at]);
    std::optional<Node> row = whole.node;
    if (!map.IsShapeOperand(at) && HasFactor(map.operands[at], rows.factor)) {
      const std::optional<Position> own = PositionOf(map, map.operands[at], rows);
      row = own ? RowOf(views[at], *own,
                        shifted && shifted->first == at ? shifted->second : RowOffset())
                : std::nullopt;
    } else if (!whole.is_shared() && (whole.fault || OperatorNameOf(node) != "CastLike")) {
      row.reset();
    }
    if (!row) return std::nullopt;
    operands.push_back(*row);
  }
  out_.At(node);
  if (!map.shape_operands.empty() && !Restate(node, map, rows, position, operands))
    return std::nullopt;
  return out_.Reapply(node, operands);
}

bool RowCutter::Restate(const NodeView& node, const AxisMap& map, const FactorPosition& rows,
                        const Position& position, std::vector<Node>& operands) {
  const std::string name = OperatorNameOf(node);
  const size_t at = map.shape_operands[0];
  const NodeView given = node.operands()[at];
  const Shape elements = given.elements();
  const Shape shape = *node.shape();
  const bool is_new = !HasFactor(map.operands[0], rows.factor) || at == 0;
  // A 0 that copies the batch's axis to another place would now copy less.
  if (name == "Reshape") {
    const size_t from = PositionOf(map, map.operands[0], rows).value_or(position).axis;
    if (elements.empty() ||
        (from != position.axis && from < elements.size() && elements[from] == 0))
      return false;
  }
  if (name == "Tile") {
    if (!is_new) return true;
    const std::optional<int64_t> repeats = map.factors[rows.factor].size.number();
    if (repeats)
      operands[at] = out_.WithElement(given, operands[at], position.axis, {*repeats / batch_});
    return repeats.has_value();
  }
  EmittedSize size{1};
  if (const std::optional<int64_t> number = shape[position.axis].number()) {
    size = {*number / batch_};
  } else if (name == "Reshape" && position.axis < elements.size()) {
    const SymbolicSize& element = elements[position.axis];
    if (element == -1) return true;
    if (element == 0) return PositionOf(map, map.operands[0], rows) == position;
    if (!IsKnown(element) || element != shape[position.axis]) return false;
    const Node whole =
        out_.Onnx("Gather", {operands[1], out_.Vector(Ints{static_cast<int64_t>(position.axis)})});
    size = {std::nullopt, out_.Onnx("Div", {whole, out_.Vector(Ints{batch_})})};
  } else if (is_new || IsOneOf(name, {"Reshape", "Resize"})) {
    return false;
  }
  return out_.Restate(node, position.axis, size, operands);
}

// One row of a value, if it has the batch at this position.
std::optional<Node> RowCutter::RowOf(const NodeView& value, const Position& position,
                                     const RowOffset& offset) {
  constexpr int kMaxDepth = 100;
  const Cutting known = ValueOf(value);
  if (!known.positions.empty())
    return offset.stride == 0 && known.positions[0] == position ? std::optional(known.node)
                                                                : std::nullopt;
  const Shape shape = value.shape().value_or(Shape());
  if (position.axis >= shape.size() || !position.outer.number() || depth_ == kMaxDepth ||
      !Quotient(shape[position.axis], Times(position.outer, batch_)) ||
      (known.fault && offset.stride == 0)) {
    return std::nullopt;
  }
  const auto [entry, is_new] = rows_.try_emplace(
      {value.id(), position.axis, *position.outer.number(), offset.stride, offset.column});
  ++depth_;
  if (is_new) entry->second = Backward(value, position, offset);
  --depth_;
  return entry->second;
}

std::optional<Node> RowCutter::Backward(const NodeView& value, const Position& position,
                                        const RowOffset& offset) {
  if (const auto owner = owners_.find(value.id());
      value.kind() == NodeView::Kind::kCaptured && owner != owners_.end())
    return Backward(owner->second, position, offset);
  if (value.kind() == NodeView::Kind::kParameter && value.context().is_nested() &&
      offset.stride == 0)
    Demand(value, position);
  if (const std::optional<Tensor> tensor = value.tensor()) {
    const std::optional<Tensor> row = FirstRow(*tensor, position, batch_, offset);
    return row ? std::optional(out_.builder().Constant(*row, value.name())) : std::nullopt;
  }
  const std::optional<AxisMap> map = value.axis_map();
  if (!map || map->results.size() != 1) return std::nullopt;
  if (IsReshape(OperatorNameOf(value)) && (offset.stride == 0 || SourceOfOffset(value, offset))) {
    const NodeView x = value.operands()[0];
    if (const std::optional<Position> before = Reshaped(value, position, x)) {
      const std::optional<Node> row = RowOf(x, *before, offset);
      return row ? std::optional(ReshapedRow(value, *row, position)) : std::nullopt;
    }
  }
  const std::optional<FactorPosition> rows = FactorAt(*map, map->results[0], position, batch_);
  if (!rows || !CanHoldRows(map->factors[rows->factor])) return std::nullopt;
  return Apply(value, *map, *rows, position, offset);
}

// Indices that lead each row to its own part of the batch's axis.
std::optional<RowCutter::Cutting> RowCutter::Indexed(const NodeView& node,
                                                     const std::string& name) {
  const std::vector<NodeView> operands = node.operands();
  const Shape shape = operands[0].shape().value_or(Shape());
  const Shape tuples = operands[1].shape().value_or(Shape());
  const Cutting data = ValueOf(operands[0]);
  if (shape.empty() || tuples.empty() || IntAttribute(*node.op(), "batch_dims") != 0)
    return std::nullopt;
  const bool is_flat = name == "Gather";
  const size_t axis = is_flat ? FromStart(IntAttribute(*node.op(), "axis"), shape.size())
                      : data.positions.empty() ? 0
                                               : data.positions[0]->axis;
  if (!shape[axis].number() ||
      (!is_flat && std::cmp_greater_equal(axis, tuples.back().number().value_or(0))))
    return std::nullopt;
  const RowOffset offset{*shape[axis].number() / batch_,
                         is_flat ? std::nullopt : std::optional<int64_t>(axis)};
  for (size_t own = 0; own + !is_flat < tuples.size() && offset.stride > 0; ++own) {
    std::vector<std::optional<Node>> rows = {RowOf(operands[1], {own}, offset)};
    if (!rows[0]) continue;
    rows.insert(rows.begin(), RowOf(operands[0], {axis}));
    if (operands.size() > 2) rows.push_back(RowOf(operands[2], {own}));
    std::vector<Node> nodes;
    for (const std::optional<Node>& row : rows) {
      if (!row) return std::nullopt;
      nodes.push_back(*row);
    }
    return Cutting{out_.Reapply(node, nodes),
                   {Position{is_flat              ? axis + own
                             : name == "GatherND" ? own
                                                  : axis}}};
  }
  return std::nullopt;
}

Program CutToOneRow(const AnalysedModel& model, const BatchAxes& axes, int64_t batch,
                    OutputPositions& outputs) {
  for (RowCutter::Demands demands;;) {
    try {
      return RowCutter(model, batch, demands).Cut(axes, outputs);
    } catch (const StalePass&) {
      outputs.clear();
    }
  }
}

}  // namespace anfer::batching
