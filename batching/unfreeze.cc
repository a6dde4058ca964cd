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

// The rules that are skipped would rely on the frozen sizes, or hide the batch's axis.
SimplifyOptions Preparing() {
  return {.inline_functions = true,
          .skip = {"layout", "arithmetic", "weights", "fusions"},
          .rewrites = {{"masked-fill", MaskedFillAsWhere, /*is_exact=*/true}}};
}

// Takes a model whose functions are inlined to the one for any sizes.
class Unfreezer {
 public:
  Unfreezer(const Engine& engine, const Options& options, const UnfreezeOptions& settings,
            Program model)
      : engine_(engine), options_(options), settings_(settings) {
    Advance(std::move(model));
    ReadSettings();
  }

  const AnalysedModel& Run() {
    if (free_.empty()) {
      // With --free, the constants are not folded yet.
      if (!settings_.free.empty()) Prepare(current_->program);
      FreeBatch();
      return *current_;
    }
    const Program frozen = current_->program;
    try {
      Prepare(FreeSizes(*current_, free_, recovered));
      FreeBatch();
    } catch (const Error& error) {
      if (!IsOneOf(error.diagnostic().code, {"size-baked-in", "rows-mix"}) || !CutFirst(frozen))
        throw;
    }
    return *current_;
  }

  std::vector<NodeNote> looped;
  std::vector<NodeNote> recovered;

 private:
  void Advance(Program next) { current_.emplace(engine_, options_, std::move(next)); }
  void Prepare(const Program& next) {
    Advance(Simplified(engine_, next, options_, Preparing()).ToProgram());
  }

  void ReadSettings() {
    const std::vector<std::string>& shared = settings_.shared;
    for (const std::string& name : shared) InputNamed(current_->entry, name);
    for (const FreeAxis& each : settings_.free) {
      const FreeAxis axis = Checked(each, *current_);
      if (axis.name != settings_.batch) {
        free_.push_back(axis);
      } else if (std::count(shared.begin(), shared.end(), axis.input) > 0 ||
                 !given_.emplace(axis.input, axis.axis).second) {
        RefuseOption(fmt::format(
            "the input '{}' can have the batch on one axis at most, and none if it is shared",
            axis.input));
      }
    }
  }

  void FreeBatch() {
    const FrozenBatch batch = FindBatch(current_->entry, settings_.shared, given_);
    if (batch.size == 0 && free_.empty())
      throw ErrorAt(
          nullptr, "no-batch",
          "no batch is frozen: the first input that is not shared has no number on axis 0");
    if (batch.size == 0) return;
    CheckNewName(settings_.batch, current_->result);
    OutputPositions outputs;
    if (batch.size > 1) Advance(CutToOneRow(*current_, batch.axes, batch.size, outputs));
    Advance(BatchModel(*current_, batch.axes, settings_.batch, outputs, looped));
  }

  // Indices into a flattened batch hold both the batch and a size to free. Those of one row hold
  // the size alone. Returns whether this order succeeds.
  bool CutFirst(const Program& frozen) {
    try {
      Prepare(frozen);
      const FrozenBatch batch = FindBatch(current_->entry, settings_.shared, given_);
      const auto is_batch = [&](const FreeAxis& each) {
        const auto own = batch.axes.find(each.input);
        return own != batch.axes.end() && std::cmp_equal(own->second, each.axis);
      };
      if (batch.size < 2 || std::any_of(free_.begin(), free_.end(), is_batch)) return false;
      CheckNewName(settings_.batch, current_->result);
      OutputPositions outputs;
      Prepare(CutToOneRow(*current_, batch.axes, batch.size, outputs));
      // What lies before the batch in its axis may be a size to free.
      const auto interleaves = [](const auto& each) { return each && each->outer != 1; };
      if (std::any_of(outputs.begin(), outputs.end(), interleaves)) return false;
      Prepare(FreeSizes(*current_, free_, recovered));
      Advance(BatchModel(*current_, batch.axes, settings_.batch, outputs, looped));
      return true;
    } catch (const Error& error) {
      if (IsOneOf(error.diagnostic().code, {"deadline", "cancelled"})) throw;
      return false;
    }
  }

  const Engine& engine_;
  const Options& options_;
  const UnfreezeOptions& settings_;
  std::optional<AnalysedModel> current_;
  std::vector<FreeAxis> free_;  // Without the batch.
  BatchAxes given_;
};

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
  batching::CheckIsOnnx(model);
  SimplifyOptions first = batching::Preparing();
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
  batching::Unfreezer unfreezer(engine, later, settings, prepared->ToProgram());
  prepared.reset();
  const batching::AnalysedModel& last = unfreezer.Run();
  // The weights stay as they are, and so does the arithmetic in which runtimes look for patterns.
  // With inner types, ONNX Runtime would fuse layer norms into a slower kernel.
  const Simplified result(engine, last.program, later,
                          {.skip = {"arithmetic", "weights", "fusions"}, .annotates = false});
  std::vector<Value> inputs = last.result.inputs();
  std::erase_if(inputs, [&](const Value& input) {
    return batching::InputNamed(last.entry, input.name).default_value().has_value();
  });
  return {result,
          std::move(inputs),
          last.result.outputs(),
          nodes_before,
          batching::CountOf(result, &Simplified::Count::after),
          std::move(unfreezer.looped),
          std::move(unfreezer.recovered),
          last.result.requirements()};
}

}  // namespace anfer
