// Batches the calls, branches and loops that go the same way for all rows.

#include <algorithm>
#include <utility>

#include "batching/nodes.h"
#include "batching/vectorizer.h"

namespace anfer::batching {
namespace {

// Those of an ONNX node, of which several are a tuple.
std::vector<Batched> TypesOfResults(const NodeView& node, size_t count) {
  if (count == 1) return {Batched::Of(Batched::Kind::kShared, node)};
  Type type = node.value().type.value_or(Type());
  type.items.resize(count);
  std::vector<Batched> results;
  for (const Type& item : type.items) results.push_back(Batched::Of(Batched::Kind::kShared, item));
  return results;
}

Batched WithResults(Node applied, std::vector<Batched> results) {
  for (Batched& result : results) result.node = applied;
  if (results.size() == 1) return results[0];
  if (std::all_of(results.begin(), results.end(),
                  [](const Batched& each) { return each.is_shared(); }))
    return {.node = applied};
  return {.kind = Batched::Kind::kTuple,
          .node = applied,
          .items = std::move(results),
          .is_packed = true};
}

bool IsTensorOfRank(const Batched& value, const Batched& like) {
  return value.shape && like.shape && value.rank() == like.rank() &&
         (value.is_shared() || value.has_rows());
}

// Scan's axes count in the rows' tensors, which get the batch in front.
void ShiftScanAxis(Operator& op, const std::string& attribute, size_t at, size_t count) {
  Ints axes = op.Find<Ints>(attribute) != nullptr ? *op.Find<Ints>(attribute) : Ints();
  axes.resize(count);
  axes[at] += axes[at] >= 0 ? 1 : 0;
  op.attributes[attribute] = std::move(axes);
}

}  // namespace

void Vectorizer::GiveUpOn(const NodeView& node) {
  choices_.looped.insert(node.id());
  throw StalePass();
}

std::optional<Batched> Vectorizer::VisitCall(const NodeView& node) {
  const NodeView callee = *node.callee();
  std::vector<NodeView> graphs = {callee};
  std::optional<NodeView> condition;
  if (OperatorNameOf(callee) == "switch") {
    graphs = callee.operands();
    condition = graphs[0];
    graphs.erase(graphs.begin());
    if (!ValueOf(*condition).is_shared()) return std::nullopt;
  }
  std::vector<ContextView> targets;
  for (const NodeView& graph : graphs) {
    const std::optional<ContextView> context = ContextAt(node, graph);
    if (!context || context->parameters().size() != node.operands().size()) return std::nullopt;
    targets.push_back(*context);
  }
  const auto nested = std::count_if(targets.begin(), targets.end(),
                                    [](const ContextView& each) { return each.is_nested(); });
  if (nested == 2 && node.operands().empty()) return VisitIf(node, *condition, targets);
  // A model's function cannot be written twice under one definition.
  return nested == 0 && !is_model() ? CallInstances(node, condition, targets) : std::nullopt;
}

std::optional<Batched> Vectorizer::CallInstances(const NodeView& node,
                                                 const std::optional<NodeView>& condition,
                                                 const std::vector<ContextView>& targets) {
  std::vector<RowPattern> patterns;
  std::vector<Node> arguments = {layouts().count()};
  std::string spelled;
  const std::vector<NodeView> operands = node.operands();
  for (size_t at = 0; at < operands.size(); ++at) {
    const Batched value = ValueOf(operands[at]);
    spelled += patterns.emplace_back(RowPattern::Of(value)).ToString();
    const std::optional<Type> type = targets[0].parameters()[at].value().type;
    const std::optional<Type> other = targets.back().parameters()[at].value().type;
    const std::optional<Node> packed = Packed(value, patterns.back(), type.value_or(Type()));
    if (!packed || (!value.is_shared() && type->dtype != other.value_or(Type()).dtype))
      return std::nullopt;
    arguments.push_back(*packed);
  }
  RowPattern result;
  std::vector<std::string> keys;
  for (const ContextView& target : targets) {
    const std::string& key = keys.emplace_back(std::to_string(target.id()) + spelled);
    if (choices_.unbatched.contains(key) || !result.Cover(choices_.results[key]))
      return std::nullopt;
  }
  const Type type = node.value().type.value_or(Type());
  if (!Unpacked({}, result, type)) return std::nullopt;
  std::vector<Node> callees;
  for (size_t at = 0; at < targets.size(); ++at) {
    RowPattern& chosen = choices_.results[keys[at]];
    choices_.has_changed |= chosen.ToString() != result.ToString();
    chosen = result;
    const auto [entry, is_new] = instances_.try_emplace(keys[at]);
    if (is_new) {
      entry->second = out_.builder().AddGraphLike(targets[at]);
      pending_.push_back({keys[at], targets[at], entry->second, patterns});
    }
    callees.push_back(out_.builder().Function(entry->second));
  }
  const Node callee =
      condition ? out_.Apply({"switch"}, {ValueOf(*condition).node, callees[0], callees[1]})
                : callees[0];
  return Unpacked(out_.builder().Call(out_.graph(), callee, arguments), result, type);
}

void Vectorizer::WriteInstance(const Instance& instance) {
  const auto give_up = [&] {
    choices_.unbatched.insert(instance.key);
    throw StalePass();
  };
  ModuleBuilder& builder = out_.builder();
  out_.Enter(instance.graph);
  SetCount(builder.Parameter(instance.graph, "rows"));
  const std::vector<NodeView> parameters = instance.context.parameters();
  for (size_t at = 0; at < parameters.size(); ++at) {
    std::optional<Batched> value =
        Unpacked(builder.Parameter(instance.graph, parameters[at].name()), instance.parameters[at],
                 parameters[at].value().type.value_or(Type()));
    if (!value) give_up();
    Bind(parameters[at], *std::move(value));
  }
  WriteBody(instance.context);
  const NodeView returned = instance.context.result();
  const Batched value = ValueOf(returned);
  RowPattern& chosen = choices_.results[instance.key];
  const std::string before = chosen.ToString();
  if (!chosen.Cover(RowPattern::Of(value))) give_up();
  choices_.has_changed |= chosen.ToString() != before;
  const std::optional<Node> result =
      !returned.is_reached() && value.is_shared()
          ? value.node
          : Packed(value, chosen, returned.value().type.value_or(Type()));
  if (!result) give_up();
  builder.Return(instance.graph, *result);
}

std::optional<Batched> Vectorizer::VisitIf(const NodeView& node, const NodeView& condition,
                                           const std::vector<ContextView>& branches) {
  const Graph outer = out_.graph();
  std::vector<Graph> graphs;
  std::vector<std::vector<Batched>> given;
  for (const ContextView& branch : branches) {
    out_.Enter(graphs.emplace_back(out_.builder().AddGraphLike(branch, outer)));
    WriteBody(branch);
    given.emplace_back();
    for (const NodeView& output : OutputsOf(branch)) given.back().push_back(ValueOf(output));
  }
  std::vector<Batched> results = TypesOfResults(node, given[0].size());
  for (size_t at = 0; at < results.size(); ++at) {
    if (given[0][at].is_shared() && given[1][at].is_shared()) continue;
    if (!IsTensorOfRank(given[0][at], results[at]) || !IsTensorOfRank(given[1][at], results[at]))
      GiveUpOn(node);
    results[at].kind = Batched::Kind::kRows;
    results[at].layout = Layouts::Natural(*results[at].shape);
  }
  out_.At(node);
  std::vector<Node> choice = {ValueOf(condition).node};
  for (size_t side = 0; side < graphs.size(); ++side) {
    out_.Enter(graphs[side]);
    std::vector<Node> nodes;
    for (size_t at = 0; at < results.size(); ++at) {
      const Batched& value = given[side][at];
      nodes.push_back(results[at].is_shared() ? value.node
                                              : layouts().To(value, results[at].layout).node);
    }
    out_.builder().Return(graphs[side], nodes.size() == 1 ? nodes[0] : out_.Tuple(nodes));
    choice.push_back(out_.builder().Function(graphs[side]));
  }
  out_.Enter(outer);
  const Node call = out_.builder().Call(outer, out_.Apply({"switch"}, choice), {});
  out_.builder().NameLike(call, node);
  return WithResults(call, std::move(results));
}

std::optional<Batched> Vectorizer::VisitLoop(const NodeView& node, Operator op) {
  const std::optional<LoopParts> parts = PartsOfLoop(node);
  if (!parts) return std::nullopt;
  const auto& [body, operands, parameters, outputs, first, carried] = *parts;
  const bool is_scan = op.name == "Scan";
  const size_t scanned = parameters.size() - first - carried;

  const Graph outer = out_.graph();
  std::vector<Node> arguments(1);
  std::vector<Batched> inside;
  for (size_t at = 0; at < parameters.size(); ++at) {
    Batched value = ValueOf(operands[at]);
    Batched& parameter = inside.emplace_back(Batched::Of(Batched::Kind::kShared, parameters[at]));
    if (!value.is_shared() || choices_.with_rows.contains(parameters[at].id())) {
      const bool is_sliced = at >= first + carried;
      if (at < first || !parameter.shape ||
          !(is_sliced ? value.has_rows() : IsTensorOfRank(value, parameter)))
        return std::nullopt;
      parameter.kind = Batched::Kind::kRows;
      if (is_sliced) ShiftScanAxis(op, "scan_input_axes", at - carried, scanned);
      if (!is_sliced) parameter.layout = Layouts::Natural(*parameter.shape);
      value = layouts().To(value, parameter.layout);
    }
    arguments.push_back(value.node);
  }
  const Graph graph = out_.builder().AddGraphLike(body, outer);
  out_.Enter(graph);
  for (size_t at = 0; at < parameters.size(); ++at) {
    inside[at].node = out_.builder().ParameterLike(graph, parameters[at]);
    Bind(parameters[at], inside[at]);
  }
  WriteBody(body);

  out_.At(node);
  std::vector<Node> returned;
  if (!is_scan) {
    if (!ValueOf(outputs[0]).is_shared()) GiveUpOn(node);
    returned.push_back(ValueOf(outputs[0]).node);
  }
  std::vector<Batched> results = TypesOfResults(node, op.outputs);
  for (size_t at = 0; at < results.size(); ++at) {
    Batched value = ValueOf(outputs[at + first / 2]);
    const bool is_carried = at < carried;
    if (is_carried && inside[first + at].is_shared() && !value.is_shared()) {
      choices_.with_rows.insert(parameters[first + at].id());
      throw StalePass();
    }
    if (is_carried ? inside[first + at].has_rows() : !value.is_shared()) {
      if (!results[at].shape ||
          !(is_carried ? IsTensorOfRank(value, inside[first + at]) : value.has_rows()))
        GiveUpOn(node);
      value = layouts().To(value, is_carried ? inside[first + at].layout
                                  : is_scan  ? Layout()
                                             : value.layout);
      results[at].kind = Batched::Kind::kRows;
      results[at].layout = value.layout;
      if (!is_carried && !is_scan) ++results[at].layout.axis;
      if (!is_carried && is_scan)
        ShiftScanAxis(op, "scan_output_axes", at - carried, results.size() - carried);
    }
    returned.push_back(value.node);
  }
  out_.builder().Return(graph, out_.Tuple(returned));
  out_.Enter(outer);
  arguments[0] = out_.builder().Function(graph);
  const Node loop = out_.Apply(op, arguments);
  out_.builder().NameLike(loop, node);
  return WithResults(loop, std::move(results));
}

}  // namespace anfer::batching
