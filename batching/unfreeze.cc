// Chooses the inputs' batch, and runs the steps of model.h.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "anfer/batching.h"
#include "anfer/files.h"
#include "batching/model.h"

namespace anfer {
namespace batching {
namespace {

using FreeAxis = UnfreezeOptions::FreeAxis;

[[noreturn]] void RefuseOption(const std::string& message) {
  throw ErrorAt(nullptr, "bad-option", message);
}

void CheckNewName(const std::string& name, const Result& result) {
  const auto is_plain = [](unsigned char each) { return std::isalnum(each) != 0 || each == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::all_of(name.begin(), name.end(), is_plain) ||
      IsOneOf(name, {"min", "max", "broadcast", "and", "or", "not"})) {
    RefuseOption(fmt::format("'{}' cannot name a size; use an identifier", name));
  }
  const std::vector<std::string>& taken = result.sizes().names();
  if (std::find(taken.begin(), taken.end(), name) != taken.end())
    RefuseOption(fmt::format("the model already has a size '{}'", name));
}

NodeView InputNamed(const ContextView& entry, const std::string& name) {
  std::vector<std::string> names;
  for (const NodeView& input : entry.parameters()) {
    if (names.emplace_back(input.name()) == name) return input;
  }
  RefuseOption(fmt::format("the model has no input '{}'{}", name, DidYouMean(name, names)));
}

void CheckIsOnnx(const Program& model) {
  try {
    model.OperatorSets();
  } catch (const Error& error) {
    if (error.diagnostic().code != "bad-option") throw;
    RefuseOption("only an ONNX model can be unfrozen; a text program names its sizes in its types");
  }
}

// With the axis counted from the start.
FreeAxis Checked(FreeAxis given, const AnalysedModel& model) {
  const NodeView input = InputNamed(model.entry, given.input);
  const Shape shape = input.shape().value_or(Shape());
  const size_t axis = FromStart(given.axis, shape.size());
  if (axis >= shape.size())
    RefuseOption(fmt::format("the input '{}' has no axis {}", given.input, given.axis));
  if (shape[axis].number().value_or(0) < 1 || input.default_value())
    RefuseOption(fmt::format("axis {} of '{}' has a default, is empty, or is not frozen",
                             given.axis, given.input));
  CheckNewName(given.name, model.result);
  given.axis = static_cast<int64_t>(axis);
  return given;
}

// A recurrent operator takes its first state as [directions, batch, width].
bool IsRecurrentState(const NodeView& value, int depth = 0) {
  for (const NodeView& user : value.users()) {
    const Operator op = user.op().value_or(Operator());
    const std::vector<NodeView> operands = user.operands();
    if (IsOneOf(op.name, {"LSTM", "GRU", "RNN"}) && IntAttribute(op, "layout") == 0 &&
        operands.size() > 5 &&
        std::find(operands.begin() + 5, operands.end(), value) != operands.end()) {
      return true;
    }
    if (depth < 2 && IsOneOf(op.name, {"Slice", "Split", "getitem"}) &&
        IsRecurrentState(user, depth + 1))
      return true;
  }
  return false;
}

struct FrozenBatch {
  int64_t size = 0;  // 0 if there is none.
  BatchAxes axes = {};
};

// The first input that is not shared has the batch on axis 0, and each other on its first axis of
// that size.
FrozenBatch FindBatch(const ContextView& entry, const std::vector<std::string>& shared,
                      BatchAxes given) {
  FrozenBatch batch{.axes = std::move(given)};
  for (const NodeView& input : InputsOf(entry)) {
    if (std::find(shared.begin(), shared.end(), input.name()) != shared.end()) continue;
    const Shape shape = input.shape().value_or(Shape());
    size_t axis = shape.size() == 3 && IsRecurrentState(input) ? 1 : 0;
    if (batch.axes.contains(input.name())) {
      axis = batch.axes[input.name()];
    } else if (batch.size > 0 && axis == 0) {
      axis = std::find(shape.begin(), shape.end(), batch.size) - shape.begin();
    }
    const int64_t size = axis < shape.size() ? shape[axis].number().value_or(0) : 0;
    if (batch.size == 0 && size == 0 && !shape.empty()) return {};
    if (size == 0 || (batch.size > 0 && size != batch.size)) {
      throw ErrorAt(&input, "no-batch",
                    fmt::format("this input has no axis for the batch{}; if it serves all rows, "
                                "name it with --shared",
                                batch.size > 0 ? fmt::format(" of {}", batch.size) : ""));
    }
    batch.size = size;
    batch.axes[input.name()] = axis;
  }
  return batch;
}

uint64_t CountOf(const Simplified& model, uint64_t Simplified::Count::*side) {
  uint64_t total = 0;
  for (const auto& [name, count] : model.operators()) total += count.*side;
  return total;
}

}  // namespace
}  // namespace batching

UnfreezeOptions::FreeAxis UnfreezeOptions::FreeAxis::Parse(const std::string& text) {
  const size_t equals = text.rfind('=');
  const size_t colon = text.rfind(':', equals);
  if (equals != std::string::npos && colon != std::string::npos && colon > 0) {
    FreeAxis free{text.substr(0, colon), 0, text.substr(equals + 1)};
    const auto [end, error] =
        std::from_chars(text.data() + colon + 1, text.data() + equals, free.axis);
    if (error == std::errc() && end == text.data() + equals) return free;
  }
  batching::RefuseOption(
      fmt::format("a size to free is INPUT:AXIS=NAME, as in image:2=height, and not '{}'", text));
}

Unfrozen Unfreeze(const Engine& engine, const Program& model, const Options& options,
                  const UnfreezeOptions& settings) {
  using batching::AnalysedModel;
  batching::CheckIsOnnx(model);
  // These rules would rely on the frozen sizes, or hide the batch's axis.
  SimplifyOptions preparing{
      .inline_functions = true,
      .skip = {"layout", "arithmetic", "weights", "fusions"},
      .rewrites = {{"masked-fill", batching::MaskedFillAsWhere, /*is_exact=*/true}}};
  SimplifyOptions first = preparing;
  if (!settings.free.empty())
    first.skip.insert(first.skip.end(), {"fold", "branches", "sizes", "idle"});
  std::optional<Simplified> prepared(std::in_place, engine, model, options, first);
  const uint64_t nodes_before = batching::CountOf(*prepared, &Simplified::Count::before);
  // The first step has written the rest into the model.
  Options later = options;
  later.dims.clear();
  later.inputs.clear();
  later.facts.clear();
  later.trust_defaults = false;
  std::optional<AnalysedModel> current(std::in_place, engine, later, prepared->ToProgram());
  prepared.reset();

  for (const std::string& name : settings.shared) batching::InputNamed(current->entry, name);
  std::vector<batching::FreeAxis> free;
  batching::BatchAxes given;
  for (const batching::FreeAxis& each : settings.free) {
    const batching::FreeAxis axis = batching::Checked(each, *current);
    if (axis.name != settings.batch) {
      free.push_back(axis);
    } else if (std::count(settings.shared.begin(), settings.shared.end(), axis.input) > 0 ||
               !given.emplace(axis.input, axis.axis).second) {
      batching::RefuseOption(fmt::format(
          "the input '{}' can have the batch on one axis at most, and none if it is shared",
          axis.input));
    }
  }
  std::vector<NodeNote> recovered;
  if (!settings.free.empty()) {
    const Program freed = free.empty() ? current->program : FreeSizes(*current, free, recovered);
    current.emplace(engine, later, Simplified(engine, freed, later, preparing).ToProgram());
  }

  std::vector<NodeNote> looped;
  const batching::FrozenBatch batch = batching::FindBatch(current->entry, settings.shared, given);
  if (batch.size == 0 && free.empty())
    throw batching::ErrorAt(
        nullptr, "no-batch",
        "no batch is frozen: the first input that is not shared has no number on axis 0");
  if (batch.size > 0) {
    batching::CheckNewName(settings.batch, current->result);
    batching::OutputPositions outputs;
    if (batch.size > 1)
      current.emplace(engine, later, CutToOneRow(*current, batch.axes, batch.size, outputs));
    current.emplace(engine, later,
                    BatchModel(*current, batch.axes, settings.batch, outputs, looped));
  }
  // The weights stay as they are, and so does the arithmetic in which runtimes look for patterns.
  // With inner types, ONNX Runtime would fuse layer norms into a slower kernel.
  const Simplified result(engine, current->program, later,
                          {.skip = {"arithmetic", "weights", "fusions"}, .annotates = false});
  std::vector<Value> inputs = current->result.inputs();
  std::erase_if(inputs, [&](const Value& input) {
    return batching::InputNamed(current->entry, input.name).default_value().has_value();
  });
  return {result,
          std::move(inputs),
          current->result.outputs(),
          nodes_before,
          batching::CountOf(result, &Simplified::Count::after),
          std::move(looped),
          std::move(recovered),
          current->result.requirements()};
}

}  // namespace anfer
