#pragma once

// Cuts a model that is frozen at a batch above 1 down to one row.
//
// The batch is followed forwards from the inputs. A value that meets it without coming from them,
// such as a constant that was expanded to it, is cut on demand, and must be the same for all rows.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "batching/model.h"

namespace anfer::batching {

// Indices such as arange(batch): row r has r * stride added, in one column or else in all.
struct RowOffset {
  int64_t stride = 0;
  std::optional<int64_t> column = {};
};

class RowCutter {
 public:
  // The parameters of loops' bodies that an earlier pass has found to meet the batch.
  using Demands = std::map<uint32_t, Position>;

  RowCutter(const AnalysedModel& model, int64_t batch, Demands& demands)
      : model_(model), out_(model.entry, model.opset()), batch_(batch), demands_(demands) {}

  // Throws StalePass if it adds a demand.
  Program Cut(const BatchAxes& axes, OutputPositions& positions);

 private:
  // With positions, one for each result, `node` is one row. Without, it is the whole value. A fault
  // is thrown only if it reaches an output, since indices with an offset pass through one.
  struct Cutting {
    bool is_shared() const { return positions.empty() && !fault; }

    Node node = {};
    OutputPositions positions = {};
    std::optional<Diagnostic> fault = {};
  };

  // In one_row.cc.
  void CutBody(const ContextView& context);
  Cutting ValueOf(const NodeView& value);
  Cutting Fault(const NodeView& node, const std::string& problem) const;
  Cutting Visit(const NodeView& node);
  Cutting SizesOfWhole(const NodeView& node);
  std::optional<Position> Reshaped(const NodeView& from, const Position& position,
                                   const NodeView& to) const;
  Node ReshapedRow(const NodeView& node, Node row, const Position& position);
  Cutting Forward(const NodeView& node, const std::string& name);
  static std::optional<std::pair<size_t, RowOffset>> SourceOfOffset(const NodeView& node,
                                                                    const RowOffset& offset);
  std::optional<Node> Apply(const NodeView& node, const AxisMap& map, const FactorPosition& rows,
                            const Position& position, const RowOffset& offset);
  bool Restate(const NodeView& node, const AxisMap& map, const FactorPosition& rows,
               const Position& position, std::vector<Node>& operands);
  std::optional<Node> RowOf(const NodeView& value, const Position& position,
                            const RowOffset& offset = {});
  std::optional<Node> Backward(const NodeView& value, const Position& position,
                               const RowOffset& offset);
  std::optional<Cutting> Indexed(const NodeView& node, const std::string& name);

  // In one_row_graphs.cc. These throw their faults at once.
  Cutting CutIf(const NodeView& node);
  Cutting CutLoop(const NodeView& node);
  Graph Enter(Graph graph);
  [[noreturn]] void Demand(const NodeView& parameter, const Position& position);
  std::optional<Position> PositionIn(const NodeView& value);
  // The row at this position, or without one the value that all rows share.
  Node Passed(const NodeView& node, const NodeView& value, const std::optional<Position>& position);
  Cutting WithPositions(const NodeView& node, Node applied, OutputPositions positions);

  const AnalysedModel& model_;
  Emitter out_;
  const int64_t batch_;
  Demands& demands_;
  std::map<uint32_t, Cutting> values_;
  std::map<uint32_t, NodeView> owners_;  // What a nested graph may capture.
  // The rows that were cut on demand in the current graph.
  std::map<std::tuple<uint32_t, size_t, int64_t, int64_t, std::optional<int64_t>>,
           std::optional<Node>>
      rows_;
  int depth_ = 0;
};

}  // namespace anfer::batching
