#pragma once

// Applies one operator to all rows at once.

#include <optional>
#include <vector>

#include "anfer/axis_map.h"
#include "batching/layout.h"

namespace anfer::batching {

// An application of which some operands have rows, and all others are shared.
struct RowCall {
  // The result or the tuple of results, as `applied` gives them.
  Batched Result(Node applied, const std::vector<Layout>& placed) const;
  // Gives it the node's name.
  Node Apply(const Operator& changed, const std::vector<Node>& given) const;
  std::vector<Node> Nodes() const;
  Emitter& out() const { return layouts.out(); }

  const Layouts& layouts;
  const NodeView& node;
  Operator op;
  std::vector<NodeView> views;
  std::vector<Batched> operands;
  std::vector<Batched> results = {};  // Only their types.
  std::optional<AxisMap> map = {};
};

// Nothing if the operator must run for each row. Of two equal ways it takes the one that keeps the
// ranks, if `keeps_ranks`.
std::optional<Batched> BatchOperator(RowCall call, bool keeps_ranks);

// For Reshape and its kin.
std::optional<Batched> BatchReshape(const RowCall& call, bool keeps_ranks);

// To *lift* an operator is to apply it with one more axis in front. This gives what moving the
// operands there costs, or nothing if it cannot be lifted.
std::optional<int> CostOfLifting(const RowCall& call);
Batched Lift(const RowCall& call);
// The rows in front, and then axes of size 1 up to a row of this rank, so that broadcasting fits.
Node Aligned(const RowCall& call, const Batched& value, size_t rank);
// Gather along an axis of the rows, where either operand may have rows.
Batched GatherRows(const Layouts& layouts, const Batched& data, const Batched& indices,
                   size_t axis);

}  // namespace anfer::batching
