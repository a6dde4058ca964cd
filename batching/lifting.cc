// Applies an operator with one more axis in front, which holds the rows.

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "batching/batching_rules.h"
#include "batching/nodes.h"

namespace anfer::batching {
namespace {

constexpr int kAllOperands = INT32_MAX;

struct Lifting {
  std::string_view op;
  int leading;  // So many operands get the new axis. The others must be shared.
  void (*adjust)(const RowCall& call, Operator& op, std::vector<Node>& operands);
};

Ints Counting(size_t count, int64_t first) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Ints Shifted(Ints axes) {
  for (int64_t& axis : axes) axis += axis >= 0 ? 1 : 0;
  return axes;
}

void KeepAll(const RowCall& /*call*/, Operator& /*op*/, std::vector<Node>& /*operands*/) {}

template <int kDefault>
void ShiftAxis(const RowCall& /*call*/, Operator& op, std::vector<Node>& /*operands*/) {
  op.attributes["axis"] = Shifted({IntAttribute(op, "axis", kDefault)})[0];
}

void ShiftSoftmax(const RowCall& call, Operator& op, std::vector<Node>& operands) {
  op.version < 13 ? ShiftAxis<1>(call, op, operands) : ShiftAxis<-1>(call, op, operands);
}

// A single scale has no axis.
void ShiftQuantization(const RowCall& call, Operator& op, std::vector<Node>& operands) {
  if (call.operands[1].rank() > 0 && call.operands[1].shape != Shape{1})
    ShiftAxis<1>(call, op, operands);
}

void SetAxes(const RowCall& call, Operator& op, std::vector<Node>& operands, size_t at,
             bool is_operand, Ints axes) {
  if (!is_operand) {
    op.attributes["axes"] = std::move(axes);
    return;
  }
  if (operands.size() <= at) operands.resize(at + 1, call.out().builder().None());
  operands[at] = call.out().Vector(axes);
  if (op.name == "Slice" && call.operands[1].dtype != DType::kInt64)
    operands[at] = call.out().Cast(operands[at], call.operands[1].dtype);
}

void ShiftReduction(const RowCall& call, Operator& op, std::vector<Node>& operands) {
  Ints axes = Shifted(*IntsOf(call.node, "axes", 1));
  if (axes.empty() && IntAttribute(op, "noop_with_empty_axes") != 0) return;
  if (axes.empty()) axes = Counting(call.operands[0].rank(), 1);
  if (axes.empty()) {
    operands[0] = call.out().WithAxes("Unsqueeze", operands[0], axes = {1});
    op.attributes["keepdims"] = int64_t{0};
  }
  SetAxes(call, op, operands, 1, op.version >= (op.name == "ReduceSum" ? 13 : 18), std::move(axes));
}

void ShiftSlice(const RowCall& call, Operator& op, std::vector<Node>& operands) {
  Ints axes = Shifted(*IntsOf(call.node, "axes", 3));
  if (axes.empty()) {
    const auto* starts = op.Find<Ints>("starts");
    axes = Counting(starts != nullptr ? starts->size()
                                      : static_cast<size_t>(*(*call.operands[1].shape)[0].number()),
                    1);
  }
  SetAxes(call, op, operands, 3, op.version >= 10, std::move(axes));
}

void ShiftCumulative(const RowCall& call, Operator& /*op*/, std::vector<Node>& operands) {
  operands[1] = call.out().Number(Shifted(*IntsOf(call.node, "", 1))[0]);
}

void ShiftTranspose(const RowCall& call, Operator& op, std::vector<Node>& /*operands*/) {
  const size_t rank = call.operands[0].rank();
  const Ints given = *IntsOf(call.node, "perm", SIZE_MAX);
  Ints order = {0};
  for (size_t axis = 0; axis < rank; ++axis)
    order.push_back(static_cast<int64_t>(given.size() == rank ? FromStart(given[axis], rank) + 1
                                                              : rank - axis));
  op.attributes["perm"] = std::move(order);
}

void ShiftTile(const RowCall& call, Operator& /*op*/, std::vector<Node>& operands) {
  operands[1] = call.out().Concat({call.out().Vector(Ints{1}), operands[1]});
}

void ShiftPad(const RowCall& call, Operator& op, std::vector<Node>& operands) {
  Emitter& out = call.out();
  if (IsPresent(call.views, 3)) {
    operands[3] = out.Vector(Shifted(*IntsOf(call.node, "axes", 3)));
    return;
  }
  // A zero goes before each half of the list.
  const auto* listed = op.Find<Ints>("pads");
  Ints pads = listed != nullptr ? *listed : Counting(2 * call.operands[0].rank(), 1);
  pads.insert(pads.begin() + std::ssize(pads) / 2, 0);
  pads.insert(pads.begin(), 0);
  if (listed != nullptr) {
    op.attributes["pads"] = std::move(pads);
  } else {
    operands[1] =
        out.Onnx("Gather", {out.Concat({out.Vector(Ints{0}), operands[1]}), out.Vector(pads)});
  }
}

void ShiftResize(const RowCall& call, Operator& /*op*/, std::vector<Node>& operands) {
  Emitter& out = call.out();
  if (IsPresent(call.views, 3)) {
    operands[3] = out.Concat({call.layouts.count(), operands[3]});
  } else {
    operands[2] = out.Concat({out.Cast(out.Vector(Ints{1}), DType::kFloat32), operands[2]});
  }
}

// ONNX Runtime interpolates a tensor of rank 4 only if its first two axes stay as they are.
bool CanShiftResize(const RowCall& call) {
  const auto* mode = call.op.Find<std::string>("mode");
  if (mode == nullptr || *mode != "linear" || call.op.version < 11 ||
      call.op.attributes.contains("axes") || call.operands[0].rank() != 3)
    return false;
  const std::vector<double> scales = call.views[2].value().reals;
  if (!IsPresent(call.views, 3)) return !scales.empty() && scales[0] == 1;
  const SymbolicSize& size = (*call.operands[0].shape)[0];
  return call.operands[3].shape == Shape{3} && size.number() && size == (*call.results[0].shape)[0];
}

void ShiftGatherND(const RowCall& /*call*/, Operator& op, std::vector<Node>& /*operands*/) {
  op.attributes["batch_dims"] = IntAttribute(op, "batch_dims") + 1;
}

// Each tuple of indices starts with its row.
void ShiftScatterND(const RowCall& call, Operator& /*op*/, std::vector<Node>& operands) {
  Emitter& out = call.out();
  const size_t rank = call.operands[1].rank();
  std::vector<EmittedSize> sizes(rank + 1, {1});
  for (size_t axis = 0; axis + 1 < rank; ++axis)
    sizes[axis + 1] = call.layouts.RowSize(call.operands[1], axis);
  const Node count = out.WithAxes("Squeeze", call.layouts.count(), {0});
  const Node rows = out.WithAxes(
      "Unsqueeze", out.Onnx("Range", {out.Number(0), count, out.Number(1)}), Counting(rank, 1));
  operands[1] = out.Concat({out.Onnx("Expand", {rows, out.Vector(sizes)}), operands[1]}, -1);
}

constexpr Lifting kLiftings[] = {
    {"ArgMax", 1, ShiftAxis<0>},
    {"ArgMin", 1, ShiftAxis<0>},
    {"Clip", 1, KeepAll},
    {"Concat", kAllOperands, ShiftAxis<1>},
    {"CumProd", 1, ShiftCumulative},
    {"CumSum", 1, ShiftCumulative},
    {"DequantizeLinear", 1, ShiftQuantization},
    {"Det", 1, KeepAll},
    {"Dropout", 1, KeepAll},
    {"GatherElements", 2, ShiftAxis<0>},
    {"GatherND", 2, ShiftGatherND},
    {"Hardmax", 1, ShiftSoftmax},
    {"LayerNormalization", 1, ShiftAxis<-1>},
    {"LogSoftmax", 1, ShiftSoftmax},
    {"LpNormalization", 1, ShiftAxis<-1>},
    {"OneHot", 1, ShiftAxis<-1>},
    {"PRelu", 1, KeepAll},
    {"Pad", 1, ShiftPad},
    {"QuantizeLinear", 1, ShiftQuantization},
    {"RMSNormalization", 1, ShiftAxis<-1>},
    {"Reduce", 1, ShiftReduction},
    {"Resize", 1, ShiftResize},
    {"ScatterElements", 3, ShiftAxis<0>},
    {"ScatterND", 3, ShiftScatterND},
    {"Slice", 1, ShiftSlice},
    {"Softmax", 1, ShiftSoftmax},
    {"Split", 1, ShiftAxis<0>},
    {"Tile", 1, ShiftTile},
    {"TopK", 1, ShiftAxis<-1>},
    {"Transpose", 1, ShiftTranspose},
    {"Trilu", 1, KeepAll},
};

const Lifting* LiftingOf(const Operator& op) {
  const std::string_view name =
      op.name.starts_with("Reduce") ? "Reduce" : std::string_view(op.name);
  // A custom operator's name has its domain, so it is none of these.
  const auto* found = std::find_if(std::begin(kLiftings), std::end(kLiftings),
                                   [&](const Lifting& each) { return each.op == name; });
  const bool is_barred = op.name.find(':') != std::string::npos ||
                         IntAttribute(op, "block_size") != 0 ||
                         (name == "GatherND" && op.version < 12);
  return found == std::end(kLiftings) || is_barred ? nullptr : found;
}

Node MultiplyRows(const RowCall& call, Batched a, Batched b) {
  Emitter& out = call.out();
  // Rows that are vectors make one matrix.
  if (b.has_rows() && b.rank() == 1 && a.is_shared() && a.rank() <= 2) {
    if (a.rank() == 2) a.node = out.Transpose(a.node, {1, 0});
    std::swap(a, b);
  }
  if (a.has_rows() && a.rank() == 1 && b.is_shared() && b.rank() <= 2)
    return out.Onnx("MatMul", {call.layouts.To(a, {}).node, b.node});
  const size_t rank = std::max({a.rank(), b.rank(), size_t{2}});
  Ints dropped;
  if (a.rank() == 1) dropped.push_back(static_cast<int64_t>(rank) - 1);
  if (a.rank() == 1 && a.is_shared()) a.node = out.WithAxes("Unsqueeze", a.node, {0});
  if (b.rank() == 1) {
    if (b.has_rows()) b = call.layouts.To(b, {});
    b.node = out.WithAxes("Unsqueeze", b.node, {b.has_rows() ? 2 : 1});
    b.shape->emplace_back(1);
    dropped.push_back(static_cast<int64_t>(rank));
  }
  return out.WithAxes(
      "Squeeze", out.Onnx("MatMul", {Aligned(call, a, rank), Aligned(call, b, rank)}), dropped);
}

Node LiftGemm(const RowCall& call) {
  std::vector<Batched> factors;
  for (const char* flag : {"transA", "transB"}) {
    Batched& each = factors.emplace_back(call.operands[factors.size()]);
    if (each.has_rows()) each = call.layouts.To(each, {});
    if (IntAttribute(call.op, flag) != 0)
      each.node = call.out().Transpose(each.node, each.has_rows() ? Ints{0, 2, 1} : Ints{1, 0});
  }
  const Node product = call.out().Onnx("MatMul", {factors[0].node, factors[1].node});
  if (!IsPresent(call.views, 2)) return product;
  return call.out().Onnx("Add", {product, Aligned(call, call.operands[2], 2)});
}

// The equation with one more letter for the operands that have rows, or none.
std::string LiftedEquation(const RowCall& call) {
  const std::string& given = *call.op.Find<std::string>("equation");
  const std::string_view letters = "zyxwvutsrqponmlkjihgfedcba";
  const size_t unused = letters.find_first_not_of(given);
  if (unused == std::string_view::npos || given.find("->") == std::string::npos) return "";
  std::string lifted;
  size_t term = 0;
  for (const char each : "," + given) {
    lifted += each;
    if (each == '>' || (each == ',' && call.operands[term++].has_rows())) lifted += letters[unused];
  }
  return lifted.substr(1);
}

bool HasOwnLifting(const RowCall& call) {
  const auto is_one = [&](const char* name) {
    return call.op.Find<float>(name) == nullptr || *call.op.Find<float>(name) == 1;
  };
  if (call.op.name == "Gemm") return is_one("alpha") && is_one("beta");
  if (call.op.name == "Einsum") return !LiftedEquation(call).empty();
  if (call.op.name == "Gather")
    return call.op.version >= 12 || call.operands[0].is_shared() || call.operands[1].is_shared();
  return call.op.name == "MatMul" || call.map->is_elementwise;
}

}  // namespace

Node Aligned(const RowCall& call, const Batched& value, size_t rank) {
  if (value.is_shared()) return value.node;
  return call.out().WithAxes("Unsqueeze", call.layouts.To(value, {}).node,
                             Counting(rank - std::min(rank, value.rank()), 1));
}

Batched GatherRows(const Layouts& layouts, const Batched& data, const Batched& indices,
                   size_t axis) {
  Emitter& out = layouts.out();
  const auto at = static_cast<int64_t>(axis);
  Batched result = data;
  result.shape->erase(result.shape->begin() + at);
  result.shape->insert(result.shape->begin() + at, indices.shape->begin(), indices.shape->end());
  if (indices.is_shared()) {
    const Node x = data.is_shared() ? data.node : layouts.To(data, result.layout = {}).node;
    result.node = out.Onnx("Gather", {x, indices.node}, {{"axis", at + data.has_rows()}});
    return result;
  }
  result.kind = Batched::Kind::kRows;
  const Node places = layouts.To(indices, {}).node;
  if (data.is_shared()) {
    result.layout = {axis};
    result.node = out.Onnx("Gather", {data.node, places}, {{"axis", at}});
    return result;
  }
  // GatherND takes from the axis after the rows, so that axis goes there and its parts come back.
  const auto count = static_cast<int64_t>(indices.rank());
  Ints there = Counting(data.rank() + 1, 0);
  std::rotate(there.begin() + 1, there.begin() + 1 + at, there.begin() + 2 + at);
  Ints back = Counting(result.rank() + 1, 0);
  std::rotate(back.begin() + 1, back.begin() + 1 + count, back.begin() + 1 + count + at);
  const Node tuples = out.WithAxes("Unsqueeze", out.Cast(places, DType::kInt64), {count + 1});
  const Node taken = out.Onnx(
      "GatherND", {out.Transpose(layouts.To(data, result.layout = {}).node, there), tuples},
      {{"batch_dims", int64_t{1}}});
  result.node = out.Transpose(taken, back);
  return result;
}

std::optional<int> CostOfLifting(const RowCall& call) {
  const Lifting* lifting = LiftingOf(call.op);
  if (lifting == nullptr && !HasOwnLifting(call)) return std::nullopt;
  if (call.op.name == "Resize" && !CanShiftResize(call)) return std::nullopt;
  int cost = 0;
  for (int at = 0; at < std::ssize(call.operands); ++at) {
    const Batched& operand = call.operands[at];
    if (lifting != nullptr && at >= lifting->leading && operand.has_rows()) return std::nullopt;
    if (operand.has_rows() || (lifting != nullptr && at < lifting->leading))
      cost += Layouts::Cost(operand, {});
  }
  return cost;
}

Batched Lift(const RowCall& call) {
  const std::vector<Batched>& given = call.operands;
  if (call.op.name == "MatMul")
    return call.Result(MultiplyRows(call, given[0], given[1]), {Layout()});
  if (call.op.name == "Gemm") return call.Result(LiftGemm(call), {Layout()});
  if (call.op.name == "Gather") {
    const Batched taken = GatherRows(call.layouts, given[0], given[1],
                                     FromStart(IntAttribute(call.op, "axis"), given[0].rank()));
    return call.Result(taken.node, {taken.layout});
  }
  const Lifting* lifting = LiftingOf(call.op);
  std::vector<Node> operands = call.Nodes();
  for (int at = 0; at < std::ssize(operands); ++at) {
    if (lifting != nullptr && at < lifting->leading) {
      operands[at] = call.layouts.To(given[at], {}).node;
    } else if (!call.map->IsShapeOperand(at)) {
      operands[at] =
          Aligned(call, given[at], call.map->is_elementwise ? call.results[0].rank() : 0);
    }
  }
  Operator op = call.op;
  if (lifting != nullptr) lifting->adjust(call, op, operands);
  if (op.name == "Einsum") op.attributes["equation"] = LiftedEquation(call);
  return call.Result(call.Apply(op, operands), {Layout()});
}

}  // namespace anfer::batching
