#include "ranges/samples.h"

#include "ranges/weight.h"

namespace anfer::ranges {

Observations::Observations(const Engine& engine, const Program& model, Options options,
                           const HalfOptions& settings) {
  if (settings.samples.empty()) return;
  // Code must be right on every input.
  options.may_assume = false;
  const Result result = engine.Infer(model, options);
  CompileOptions observed;
  observed.check = true;
  const Executable code = Compiler().Compile(result, observed);
  RunOptions run{.should_stop = options.should_stop};
  run.observe = [&](const NodeView& node, const Datum& datum) {
    if (node.kind() == NodeView::Kind::kApplication) Note(KeyOf(node), datum);
  };
  const ContextView entry = ContextsOf(result)[0];
  for (const std::map<std::string, Datum>& sample : settings.samples) {
    code.Run(sample, run);
    for (const NodeView& input : entry.parameters()) {
      if (const auto given = sample.find(input.name()); given != sample.end()) {
        Note(KeyOf(input), given->second);
      } else if (const std::optional<NodeView> fallback = input.default_value()) {
        Note(KeyOf(input), Datum::Of(fallback->tensor().value_or(Tensor())));
      }
    }
  }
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
