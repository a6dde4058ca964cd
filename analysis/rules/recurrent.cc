// RNN, GRU and LSTM.

#include "analysis/rules/op_context.h"

namespace anfer::analysis {
namespace {

constexpr Failure kInputsDiffer = {"inner-dims",
                                   "the input has {} features, but the weights take {}"};

Size Directions(OpContext& op) {
  return op.Choice("direction", "forward reverse bidirectional") == "bidirectional" ? 2 : 1;
}

void InferRecurrent(OpContext& op) {
  const int64_t gates = op.id() == op::kRNN ? 1 : op.id() == op::kGRU ? 3 : 4;
  const Size directions = Directions(op);
  const bool is_batch_first = op.Flag("layout");
  const Shape x = op.ShapeOf(0, 3);
  const Size steps = x[is_batch_first ? 1 : 0];
  const Size batch = x[is_batch_first ? 0 : 1];
  // The quantized weights are stored transposed.
  const int width_axis = op.id() == op::kMsDynamicQuantizeLSTM ? 1 : 2;
  const Size hidden =
      op.HasAttribute("hidden_size") ? op.Positive("hidden_size") : op.ShapeOf(2, 3)[width_axis];
  const Shape weights = op.ShapeOf(1, 3);
  op.RequireEqual(x[2], weights[width_axis], kInputsDiffer);
  op.RequireEqual(weights[0], directions);
  op.RequireEqual(weights[3 - width_axis], gates * hidden);
  op.RequireShape(3, {directions, 2 * gates * hidden});
  op.RequireShape(4, {batch});

  const Shape state =
      is_batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  op.RequireShape(5, state);
  op.RequireShape(6, state);
  op.Return(is_batch_first ? Shape{batch, steps, directions, hidden}
                           : Shape{steps, directions, batch, hidden});
  op.Return(1, state);
  op.Return(2, state);
}

// The cell's input also holds the attention's state, so the weights are wider than the input.
void InferAttnLSTM(OpContext& op) {
  const Shape x = op.ShapeOf(0, 3);
  const Shape state = {Directions(op), x[1], op.Positive("hidden_size")};
  op.RequireShape(2, {state[0], 4 * state[2], state[2]});
  op.RequireShape(5, state);
  op.RequireShape(6, state);
  op.RequireShape(11, {x[1], Size(), Size()});
  op.Return(Joined({x[0]}, state));
  op.Return(1, state);
  op.Return(2, state);
}

constexpr OpRule kRecurrentRules[] = {
    {op::kGRU, InferRecurrent},       {op::kLSTM, InferRecurrent},
    {op::kRNN, InferRecurrent},       {op::kMsDynamicQuantizeLSTM, InferRecurrent},
    {op::kMsAttnLSTM, InferAttnLSTM},
};

}  // namespace

std::span<const OpRule> RecurrentRules() { return kRecurrentRules; }

}  // namespace anfer::analysis
