#include "batching/nodes.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "anfer/files.h"
#include "batching/position.h"

namespace anfer::batching {
namespace {

void AddSource(const NodeView& value, std::set<uint32_t>& seen, std::vector<NodeView>& sources);

void AddSourcesOf(const NodeView& node, std::set<uint32_t>& seen, std::vector<NodeView>& sources) {
  AddSource(*node.callee(), seen, sources);
  for (const NodeView& operand : node.operands()) AddSource(operand, seen, sources);
}

// The values of a nested graph itself count as seen.
void AddSource(const NodeView& value, std::set<uint32_t>& seen, std::vector<NodeView>& sources) {
  if (value.kind() != NodeView::Kind::kConstant) {
    if (seen.insert(value.id()).second) sources.push_back(value);
    return;
  }
  const std::vector<ContextView> contexts = value.contexts();
  if (contexts.empty() || !contexts[0].is_nested() || !seen.insert(value.id()).second) return;
  for (const NodeView& parameter : contexts[0].parameters()) seen.insert(parameter.id());
  for (const NodeView& inner : contexts[0].nodes()) {
    AddSourcesOf(inner, seen, sources);
    seen.insert(inner.id());
  }
  AddSource(contexts[0].result(), seen, sources);
}

}  // namespace

std::string OperatorNameOf(const NodeView& node) {
  const std::optional<Operator> op =
      node.kind() == NodeView::Kind::kApplication ? node.op() : std::nullopt;
  return op ? op->name : "";
}

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool IsReshape(std::string_view name) {
  return IsOneOf(name, {"Reshape", "Flatten", "Squeeze", "Unsqueeze"});
}

int64_t IntAttribute(const Operator& op, std::string_view name, int64_t otherwise) {
  const auto* value = op.Find<int64_t>(name);
  return value != nullptr ? *value : otherwise;
}

size_t FromStart(int64_t axis, size_t rank) {
  return static_cast<size_t>(axis) + (axis < 0 ? rank : 0);
}

std::pair<int64_t, int64_t> AxesOfShape(const Operator& op, int64_t rank) {
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(IntAttribute(op, "start"));
  return {start, std::max(start, clamped(IntAttribute(op, "end", rank)))};
}

bool IsPresent(const std::vector<NodeView>& operands, size_t at) {
  return at < operands.size() && operands[at].value().type.has_value();
}

std::optional<std::vector<int64_t>> IntsOf(const NodeView& node, std::string_view attribute,
                                           size_t operand) {
  const std::vector<NodeView> operands = node.operands();
  if (!IsPresent(operands, operand)) {
    const Operator op = *node.op();
    const auto* listed = op.Find<std::vector<int64_t>>(attribute);
    return listed != nullptr ? *listed : std::vector<int64_t>();
  }
  const Shape elements = operands[operand].elements();
  if (elements.empty() && operands[operand].shape() != Shape{0}) return std::nullopt;
  return NumbersOf(elements);
}

std::optional<std::vector<size_t>> ListedAxes(const NodeView& node, size_t entries) {
  const std::optional<Shape> shape = node.operands()[0].shape();
  const auto given = IntsOf(node, "axes", OperatorNameOf(node) == "Slice" ? 3 : SIZE_MAX);
  if (!shape || !given || (!given->empty() && given->size() != entries)) return std::nullopt;
  std::vector<size_t> axes(entries);
  for (size_t at = 0; at < entries; ++at) {
    axes[at] = given->empty() ? at : FromStart((*given)[at], shape->size());
    if (axes[at] >= shape->size()) return std::nullopt;
  }
  return axes;
}

std::vector<NodeView> SourcesOf(const NodeView& node) {
  std::set<uint32_t> seen;
  std::vector<NodeView> sources;
  AddSourcesOf(node, seen, sources);
  return sources;
}

std::optional<ContextView> ContextAt(const NodeView& node, const NodeView& graph) {
  std::vector<ContextView> contexts = graph.contexts();
  const std::vector<ContextView> called = node.callees();
  if (contexts.size() > 1) {
    std::erase_if(contexts, [&](const ContextView& each) {
      return std::find(called.begin(), called.end(), each) == called.end();
    });
  }
  return contexts.size() == 1 ? std::optional(contexts[0]) : std::nullopt;
}

std::optional<LoopParts> PartsOfLoop(const NodeView& node) {
  const Operator op = *node.op();
  const bool is_scan = op.name == "Scan";
  std::vector<NodeView> operands = node.operands();
  const std::optional<ContextView> body = ContextAt(node, operands[0]);
  if (!body || !body->is_nested() || (is_scan && op.version < 9)) return std::nullopt;
  operands.erase(operands.begin());
  const size_t controls = is_scan ? 0 : 2;
  const size_t carried = operands.size() - controls - IntAttribute(op, "num_scan_inputs");
  LoopParts loop{*body,  std::move(operands), body->parameters(), OutputsOf(*body), controls,
                 carried};
  if (loop.parameters.size() != loop.operands.size() ||
      loop.outputs.size() != controls / 2 + op.outputs)
    return std::nullopt;
  return loop;
}

std::vector<NodeView> OutputsOf(const ContextView& entry) {
  const NodeView result = entry.result();
  return OperatorNameOf(result) == "tuple" ? result.operands() : std::vector{result};
}

std::optional<NodeView> ZipMapOf(NodeView output) {
  while (OperatorNameOf(output) == "Identity") output = output.operands()[0];
  if (OperatorNameOf(output) != "ai.onnx.ml::ZipMap" ||
      output.operands()[0].shape().value_or(Shape()).size() != 2)
    return std::nullopt;
  return output;
}

std::vector<NodeView> InputsOf(const ContextView& entry) {
  std::vector<NodeView> inputs = entry.parameters();
  std::erase_if(inputs, [](const NodeView& input) { return input.default_value().has_value(); });
  return inputs;
}

NodeNote NoteOn(const NodeView& node, std::string message) {
  std::string op = OperatorNameOf(node);
  if (op == "getitem") return NoteOn(node.operands()[0], std::move(message));
  if (const std::optional<NodeView> callee = node.callee(); callee && op.empty())
    op = OperatorNameOf(*callee) == "switch" ? "If" : callee->name();
  const NodeView::Place place = node.place();
  std::string label = place.node.empty() ? node.name() : place.node;
  if (label.empty() && place.line > 0)
    label = std::to_string(place.line) + ":" + std::to_string(place.column);
  return {std::move(label), std::move(op), std::move(message)};
}

Error ErrorAt(const NodeView* node, const std::string& code, const std::string& message) {
  Diagnostic diagnostic{.code = code, .message = message};
  if (node != nullptr) {
    diagnostic.file = node->place().file;
    diagnostic.node = NoteOn(*node, "").node;
  }
  return Error(Rendered(std::move(diagnostic)));
}

}  // namespace anfer::batching
