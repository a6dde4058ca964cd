#include "batching/model.h"

#include <algorithm>
#include <utility>

#include "batching/vectorizer.h"

namespace anfer::batching {
namespace {

// An output keeps the axis of size 1 that its rows have come to, or else takes its first such axis.
// Without one, the batch was squeezed away, and gets a new axis.
Layout LayoutOfOutput(const Batched& value) {
  const Shape& shape = *value.shape;
  const size_t axis = value.layout.axis;
  if (value.has_rows() && value.layout.is_merged && shape[axis] == 1) return value.layout;
  const auto unit = std::find(shape.begin(), shape.end(), 1);
  return unit == shape.end() ? Layout() : Layout::Merged(unit - shape.begin());
}

Node RowsOfOutput(Vectorizer& vectorizer, const NodeView& output, const std::string& name,
                  const std::optional<Position>& position) {
  if (const std::optional<NodeView> zip = ZipMapOf(output)) {
    const Batched scores = vectorizer.ValueOf(zip->operands()[0]);
    if (scores.has_rows())
      return vectorizer.out().Reapply(*zip,
                                      {vectorizer.layouts().To(scores, Layout::Merged(0)).node});
  }
  const Batched value = vectorizer.ValueOf(output);
  if (value.kind == Batched::Kind::kDeferred) {
    const NodeView cause = vectorizer.CauseOfDeferring(output);
    const bool is_typed = cause.value().type.value_or(Type()).kind != Type::Kind::kUnknown;
    throw ErrorAt(&cause, "ragged-rows",
                  is_typed ? "from here on the rows may differ in shape, so the output '" + name +
                                 "' cannot hold them all"
                           : "the shape of its result is not known; give it a signature with --op");
  }
  if (!value.shape)
    throw ErrorAt(&output, "ragged-rows", "the output '" + name + "' is no tensor of a known rank");
  if (output.kind() == NodeView::Kind::kApplication) vectorizer.out().At(output);
  const Layout layout =
      position ? Layout::Merged(position->axis, *position->outer.number()) : LayoutOfOutput(value);
  return vectorizer.layouts().To(value, layout).node;
}

Program Vectorized(const AnalysedModel& model, const BatchAxes& axes, const std::string& batch,
                   const OutputPositions& outputs, Target target, std::vector<NodeNote>& looped) {
  std::vector<Node> results;
  const auto write = [&](Vectorizer& vectorizer) {
    Emitter& out = vectorizer.out();
    const Graph graph = out.builder().AddGraphLike(model.entry);
    out.Enter(graph);
    bool is_first = true;
    for (const NodeView& input : model.entry.parameters()) {
      const auto axis = axes.find(input.name());
      const bool has_rows = axis != axes.end();
      Batched value = Batched::Of(has_rows ? Batched::Kind::kRows : Batched::Kind::kShared, input);
      value.node = out.builder().ParameterLike(
          graph, input,
          has_rows ? std::optional(WithSize(input, axis->second, Size::Named(batch)))
                   : std::nullopt);
      if (has_rows) value.layout = Layout::Merged(axis->second);
      if (has_rows && std::exchange(is_first, false))
        vectorizer.SetCount(out.Dim(value.node, axis->second));
      vectorizer.Bind(input, std::move(value));
    }
    vectorizer.WriteBody(model.entry);
    const std::vector<NodeView> given = OutputsOf(model.entry);
    const std::vector<std::string> names = model.entry.result_names();
    results.clear();
    for (size_t at = 0; at < given.size(); ++at) {
      // What all rows of a frozen batch shared stays as it is.
      const bool stays =
          !outputs.empty() && !outputs[at] && vectorizer.ValueOf(given[at]).is_shared();
      results.push_back(stays ? vectorizer.ValueOf(given[at]).node
                              : RowsOfOutput(vectorizer, given[at], names[at],
                                             outputs.empty() ? std::nullopt : outputs[at]));
    }
    return graph;
  };
  const auto finish = [&](Vectorizer& vectorizer, Graph graph) {
    looped = vectorizer.looped();
    return model.Finish(vectorizer.out(), graph, results);
  };
  return Vectorize(model.entry, model.opset(), target, write, finish);
}

}  // namespace

int AnalysedModel::opset() const {
  constexpr int kWithoutImport = 13;
  const std::map<std::string, int> versions = program.OperatorSets();
  return versions.contains("") ? versions.at("") : kWithoutImport;
}

Program AnalysedModel::Finish(Emitter& out, Graph graph, const std::vector<Node>& outputs) const {
  out.Enter(graph);
  out.builder().Return(graph, outputs.size() == 1 ? outputs[0] : out.Tuple(outputs),
                       entry.result_names());
  out.FillPending();
  return out.builder().BuildModel(graph, program, engine, options);
}

Type WithSize(const NodeView& input, size_t axis, const Size& size) {
  Type type = *input.value().type;
  const Shape shape = *input.shape();
  for (size_t each = 0; each < shape.size(); ++each)
    (*type.shape)[each] = each == axis ? size : shape[each].ToSize();
  return type;
}

Program BatchModel(const AnalysedModel& model, const BatchAxes& axes, const std::string& batch,
                   const OutputPositions& outputs, std::vector<NodeNote>& looped) {
  const std::vector<NodeView> nodes = model.entry.nodes();
  if (std::any_of(nodes.begin(), nodes.end(),
                  [](const NodeView& node) { return OperatorNameOf(node) == "NonZero"; })) {
    try {
      Program guess = Vectorized(model, axes, batch, outputs, Target::kModelWithEntries, looped);
      const Batchability verdict = BatchabilityOf(model.engine, guess, model.options, batch);
      if (verdict.independent() && verdict.assumptions.empty()) return guess;
    } catch (const Error& error) {
      if (IsOneOf(error.diagnostic().code, {"deadline", "cancelled"})) throw;
    }
  }
  return Vectorized(model, axes, batch, outputs, Target::kModel, looped);
}

}  // namespace anfer::batching
