// RNN, GRU and LSTM, with their default activations.

#include "ranges/step.h"

namespace anfer::ranges {
namespace {

constexpr size_t kInitialState = 5;
constexpr size_t kInitialCell = 6;
// By how much a runtime's sigmoid or tanh may pass its limits.
constexpr double kActivationError = 0x1p-18;

// The attribute repeats them for each direction.
bool HasActivations(const Step& step, const std::vector<std::string_view>& expected) {
  const auto* given = step.op.Find<std::vector<std::string>>("activations");
  for (size_t at = 0; given != nullptr && at < given->size(); ++at) {
    if ((*given)[at] != expected[at % expected.size()]) return false;
  }
  return true;
}

// What tanh gives, and also its product with a gate.
Interval Saturated(const Step& step) {
  return step.format().Approximate(Interval::Around(1), kActivationError);
}

Interval Initial(const Step& step, size_t operand) {
  return step.Has(operand) ? step[operand].hull() : Interval::Point(0);
}

double MostSteps(const Step& step) {
  return ValuesOf(step.port(0).size(step.Int("layout", 0) == 0 ? -3 : -2)).high;
}

// A gate may be a little more than 1, so a state that it keeps can grow by this factor in all.
Interval Drift(const Step& step) {
  const double error = step.format().approximation + kActivationError;
  return Interval::Point(std::exp(4 * error * MostSteps(step)));
}

void GiveStates(Step& step, Interval states) {
  step.Give({states, true});
  // A sequence without steps may leave the initial state.
  if (step.outputs.size() > 1) step.Give({Join(states, Initial(step, kInitialState)), true}, 1);
}

void Rnn(Step& step) {
  if (HasActivations(step, {"Tanh"})) GiveStates(step, Saturated(step));
}

// Each state is a weighted mean of the last one and a tanh.
void Gru(Step& step) {
  if (!HasActivations(step, {"Sigmoid", "Tanh"})) return;
  const double most = Join(Saturated(step), Initial(step, kInitialState)).largest();
  GiveStates(step, step.format().Round(Interval::Around(most) * Drift(step)));
}

// Each step adds at most a gated tanh to the cell.
void Lstm(Step& step) {
  if (!HasActivations(step, {"Sigmoid", "Tanh", "Tanh"})) return;
  GiveStates(step, Saturated(step));
  if (step.outputs.size() < 3) return;
  const double most =
      Initial(step, kInitialCell).largest() + MostSteps(step) * Saturated(step).high;
  step.Give({step.format().Round(Interval::Around(most) * Drift(step)), true}, 2);
}

}  // namespace

void AddRecurrences(TransferTable& table) {
  table["RNN"] = Rnn;
  table["GRU"] = Gru;
  table["LSTM"] = Lstm;
}

}  // namespace anfer::ranges
