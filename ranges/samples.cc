#include "ranges/samples.h"

#include <fmt/format.h>

#include <stdexcept>

#include "anfer/type_view.h"
#include "platform/system.h"
#include "ranges/errors.h"
#include "ranges/weight.h"

namespace anfer::ranges {
namespace {

std::string FileOf(const ContextView& entry) { return entry.result().place().file; }

// What a tensor holds, as text, if that lies outside the range.
std::optional<std::string> Excess(const Tensor& tensor, ValueRange range) {
  if (!Weight::CanRead(tensor.dtype) || tensor.bytes.empty()) return std::nullopt;
  bool has_nan = false;
  const Interval held = HullOf(tensor.dtype, tensor.bytes, has_nan);
  const Format format = Format::Of(tensor.dtype);
  const Interval given = {range.low, range.high};
  const Interval allowed = format.is_float() ? format.Round(given) : given;
  if (!has_nan && Join(allowed, held) == allowed) return std::nullopt;
  return has_nan ? "NaN" : "numbers in " + ToText(held);
}

}  // namespace

Observations::Observations(const Engine& engine, const Program& model, Options options,
                           const HalfOptions& settings) {
  if (settings.samples.empty()) return;
  // Code must be right on every input.
  options.may_assume = false;
  const Result result = engine.Infer(model, options);
  const ContextView entry = ContextsOf(result)[0];
  Runner run;
  try {
    run = OnKernels(result, options);
  } catch (const Error& error) {
    if (error.diagnostic().code != "no-kernel") throw;
    if (!settings.runtime) {
      Diagnostic hinted = error.diagnostic();
      hinted.rendered +=
          "\n'python -m anfer half' can run the samples in ONNX Runtime, where that is installed";
      throw Error(std::move(hinted));
    }
    run = InRuntime(engine, model, options, entry, settings.runtime);
  }
  for (size_t at = 0; at < settings.samples.size(); ++at) {
    const Sample& sample = settings.samples[at];
    try {
      run(sample);
    } catch (const Error& error) {
      Diagnostic located = error.diagnostic();
      located.rendered += fmt::format("\n  in sample {}", at + 1);
      throw Error(std::move(located));
    }
    for (const NodeView& input : entry.parameters()) {
      if (const auto given = sample.find(input.name()); given != sample.end()) {
        Note(KeyOf(input), given->second);
      } else if (const std::optional<NodeView> fallback = input.default_value()) {
        Note(KeyOf(input), Datum::Of(fallback->tensor().value_or(Tensor())));
      }
    }
    for (const auto& [name, range] : settings.inputs) {
      const auto given = sample.find(name);
      const auto excess =
          given == sample.end() ? std::nullopt : Excess(given->second.tensor, range);
      if (!excess) continue;
      warnings_.push_back(
          Rendered({.is_error = false,
                    .code = "sample-outside-range",
                    .message = fmt::format(
                        "in sample {}, '{}' holds {}, but the proofs rest on its range {}", at + 1,
                        name, *excess, ToText({range.low, range.high})),
                    .file = FileOf(entry)}));
    }
  }
}

Observations::Runner Observations::OnKernels(const Result& result, const Options& options) {
  CompileOptions observed;
  observed.check = true;
  RunOptions run{.should_stop = options.should_stop};
  run.observe = [this](const NodeView& node, const Datum& datum) {
    if (node.kind() == NodeView::Kind::kApplication) Note(KeyOf(node), datum);
  };
  return [code = Compiler().Compile(result, observed), run](const Sample& sample) {
    code.Run(sample, run);
  };
}

// The runtime gets a model whose outputs are all the float32 values of the main graph.
Observations::Runner Observations::InRuntime(const Engine& engine, const Program& model,
                                             const Options& options, const ContextView& entry,
                                             const CheckOptions::Runtime& runtime) {
  std::vector<NodeView> values;
  SimplifyOptions cut{.annotates = false};
  for (const NodeView& node : entry.nodes()) {
    const TypeView type = node.type_view();
    if (type.kind() != TypeView::Kind::kTensor || type.dtype() != DType::kFloat32 ||
        node.name().empty())
      continue;
    values.push_back(node);
    cut.to.push_back(node.name());
  }
  const std::string file = FileOf(entry);
  const std::string folder = model.has_external_data() ? platform::AbsoluteFolderOf(file) : "";
  const auto guarded = [file](const auto& body) {
    try {
      return body();
    } catch (const std::runtime_error& error) {
      Refuse("cannot-run",
             fmt::format("an operator has no kernel, and the runtime failed: {}", error.what()),
             file);
    }
  };
  const std::string bytes = Simplified(engine, model, options, cut).Bytes();
  const CheckOptions::Session session = guarded([&] { return runtime(bytes, folder); });
  return [this, session, guarded, values, inputs = model.InputTypes()](const Sample& sample) {
    // A session would pass over a name that the model lacks.
    for (const auto& [name, datum] : sample) {
      if (!inputs.contains(name)) Refuse("bad-argument", "there is no input '" + name + "'");
    }
    const std::vector<Datum> outputs = guarded([&] { return session(sample); });
    for (size_t at = 0; at < std::min(values.size(), outputs.size()); ++at) {
      Note(KeyOf(values[at]), outputs[at]);
      // An operator with several outputs counts as holding them all.
      if (const std::optional<Operator> op = values[at].op(); op && op->name == "getitem")
        Note(KeyOf(values[at].operands()[0]), outputs[at]);
    }
  };
}

Observations::Key Observations::KeyOf(const NodeView& value) {
  return {value.place().node, value.name()};
}

void Observations::Note(const Key& key, const Datum& datum) {
  for (const Datum& item : datum.items) Note(key, item);
  if (datum.kind == Datum::Kind::kReal) {
    const auto number = static_cast<float>(datum.real);
    return Note(
        key,
        Datum::Of({DType::kFloat32, {}, {reinterpret_cast<const char*>(&number), sizeof number}}));
  }
  if (datum.tensor.dtype != DType::kFloat32 || datum.tensor.bytes.empty()) return;
  bool has_nan = false;
  const Interval hull = HullOf(datum.tensor.dtype, datum.tensor.bytes, has_nan);
  Interval& seen = seen_.try_emplace(key, kNoNumber).first->second;
  seen = has_nan ? Interval() : Join(seen, hull);
}

std::optional<Interval> Observations::Of(const NodeView& value) const {
  const auto found = seen_.empty() ? seen_.end() : seen_.find(KeyOf(value));
  return found == seen_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace anfer::ranges
