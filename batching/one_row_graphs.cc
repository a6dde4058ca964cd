// Cuts the branches and loops that go the same way for all rows.

#include <algorithm>
#include <utility>

#include "batching/one_row.h"

namespace anfer::batching {
namespace {

// The axis along which a Scan takes or lays its slices. A Loop has no such attribute.
size_t ScanAxis(const Operator& op, const char* attribute, size_t at, size_t rank) {
  const Ints* axes = op.Find<Ints>(attribute);
  return axes != nullptr && at < axes->size() ? FromStart((*axes)[at], rank) : 0;
}

}  // namespace

Graph RowCutter::Enter(Graph graph) {
  rows_.clear();
  return out_.Enter(graph);
}

void RowCutter::Demand(const NodeView& parameter, const Position& position) {
  demands_.emplace(parameter.id(), position);
  throw StalePass();
}

std::optional<Position> RowCutter::PositionIn(const NodeView& value) {
  const Cutting cut = ValueOf(value);
  if (cut.fault) throw Error(*cut.fault);
  return cut.positions.empty() ? std::nullopt : cut.positions[0];
}

Node RowCutter::Passed(const NodeView& node, const NodeView& value,
                       const std::optional<Position>& position) {
  const bool has_rows = PositionIn(value).has_value();
  if (!position && !has_rows) return ValueOf(value).node;
  if (const std::optional<Node> row = position ? RowOf(value, *position) : std::nullopt)
    return *row;
  throw Error(
      *Fault(node, position ? "treats the rows differently" : "lets the rows choose what runs")
           .fault);
}

RowCutter::Cutting RowCutter::WithPositions(const NodeView& node, Node applied,
                                            OutputPositions positions) {
  out_.builder().NameLike(applied, node);
  if (std::count(positions.begin(), positions.end(), std::nullopt) == std::ssize(positions))
    positions.clear();
  return {applied, std::move(positions)};
}

RowCutter::Cutting RowCutter::CutIf(const NodeView& node) {
  if (OperatorNameOf(*node.callee()) != "switch") return Fault(node, "is not inlined");
  const std::vector<NodeView> choice = node.callee()->operands();
  std::vector<Node> operands = {Passed(node, choice[0], {})};
  const Graph outer = out_.graph();
  std::vector<std::pair<Graph, std::vector<NodeView>>> branches;
  OutputPositions positions;
  for (const NodeView& graph : {choice[1], choice[2]}) {
    const std::optional<ContextView> branch = ContextAt(node, graph);
    if (!branch) throw Error(*Fault(node, "has a branch that never runs").fault);
    const auto& [copy, outputs] =
        branches.emplace_back(out_.builder().AddGraphLike(*branch, outer), OutputsOf(*branch));
    Enter(copy);
    CutBody(*branch);
    positions.resize(outputs.size());
    for (size_t at = 0; at < outputs.size(); ++at) {
      if (!positions[at]) positions[at] = PositionIn(outputs[at]);
    }
  }
  for (const auto& [graph, outputs] : branches) {
    Enter(graph);
    std::vector<Node> results;
    for (size_t at = 0; at < outputs.size(); ++at)
      results.push_back(Passed(node, outputs[at], positions.at(at)));
    out_.builder().Return(graph, results.size() == 1 ? results[0] : out_.Tuple(results));
    operands.push_back(out_.builder().Function(graph));
  }
  Enter(outer);
  out_.At(node);
  const Node call = out_.builder().Call(outer, out_.Apply({"switch"}, operands), {});
  return WithPositions(node, call, std::move(positions));
}

RowCutter::Cutting RowCutter::CutLoop(const NodeView& node) {
  const std::optional<LoopParts> loop = PartsOfLoop(node);
  if (!loop) return Fault(node, "has a body that cannot be followed");
  const Operator op = *node.op();
  const auto& [body, operands, parameters, outputs, controls, carried] = *loop;

  std::vector<Node> arguments(1);
  OutputPositions inside;
  for (size_t at = 0; at < parameters.size(); ++at) {
    std::optional<Position> whole = at < controls ? std::nullopt : PositionIn(operands[at]);
    std::optional<Position>& own = inside.emplace_back(whole);
    if (const auto demand = demands_.find(parameters[at].id()); !own && demand != demands_.end())
      own = whole = demand->second;
    if (own && at >= controls + carried) {
      const size_t axis = ScanAxis(op, "scan_input_axes", at - carried,
                                   operands[at].shape().value_or(Shape()).size());
      if (!PositionIn(operands[at])) {
        whole->axis += whole->axis >= axis ? 1 : 0;
      } else if (own->axis == axis || !operands[at].shape()) {
        return Fault(node, "scans across the rows");
      } else {
        own->axis -= own->axis > axis ? 1 : 0;
      }
    }
    arguments.push_back(Passed(node, operands[at], whole));
  }

  const Graph graph = out_.builder().AddGraphLike(body, out_.graph());
  const Graph outer = Enter(graph);
  for (size_t at = 0; at < parameters.size(); ++at) {
    owners_.emplace(parameters[at].id(), parameters[at]);
    Cutting& value = values_[parameters[at].id()];
    value.node = out_.builder().ParameterLike(graph, parameters[at]);
    if (inside[at]) value.positions = {inside[at]};
  }
  CutBody(body);
  std::vector<Node> returned;
  if (controls > 0) returned.push_back(Passed(node, outputs[0], {}));
  OutputPositions positions;
  for (size_t at = 0; returned.size() < outputs.size(); ++at) {
    const NodeView& output = outputs[returned.size()];
    std::optional<Position>& position = positions.emplace_back(PositionIn(output));
    if (at < carried && position && !inside[controls + at])
      Demand(parameters[controls + at], *position);
    if (at < carried) position = inside[controls + at];
    returned.push_back(Passed(node, output, position));
    if (at < carried || !position) continue;
    if (!output.shape()) throw Error(*Fault(node, "collects values of unknown rank").fault);
    const size_t axis = ScanAxis(op, "scan_output_axes", at - carried, output.shape()->size() + 1);
    position->axis += position->axis >= axis ? 1 : 0;
  }
  out_.builder().Return(graph, out_.Tuple(returned));
  Enter(outer);
  arguments[0] = out_.builder().Function(graph);
  return WithPositions(node, out_.Reapply(node, arguments), std::move(positions));
}

}  // namespace anfer::batching
