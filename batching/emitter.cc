#include "batching/emitter.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "anfer/type_view.h"
#include "batching/nodes.h"

namespace anfer::batching {
namespace {

// The first operator set in which an operator has the form that is written here.
int FirstOpsetOf(const Operator& op) {
  if (op.name == "GatherND") return 12;
  if (op.name == "Range") return 11;
  if (op.name == "Scan") return 9;
  if (op.name == "Expand") return 8;
  return op.attributes.contains("allowzero") ? 14 : 7;
}

}  // namespace

void Emitter::At(const NodeView& node) {
  place_ = node;
  builder_.At(node);
}

Node Emitter::Apply(const Operator& op, const std::vector<Node>& operands) {
  return builder_.Apply(graph_, op, operands);
}

Node Emitter::Onnx(const std::string& name, const std::vector<Node>& operands,
                   Attributes attributes, int outputs) {
  const Operator op{name, std::move(attributes), outputs, opset_};
  if (opset_ < FirstOpsetOf(op)) {
    throw ErrorAt(
        place_ ? &*place_ : nullptr, "old-opset",
        fmt::format("this needs {} of operator set {}, and the model has {}; convert it first",
                    name, FirstOpsetOf(op), opset_));
  }
  return Apply(op, operands);
}

Node Emitter::Item(Node tuple, size_t at) {
  return Apply({"getitem"}, {tuple, builder_.Int(static_cast<int64_t>(at))});
}

Node Emitter::Vector(const Ints& numbers) {
  const auto [entry, is_new] = vectors_.try_emplace(numbers);
  if (is_new) entry->second = builder_.Constant(Tensor::Ints(numbers));
  return entry->second;
}

Node Emitter::Vector(const std::vector<EmittedSize>& sizes) {
  std::vector<Node> parts;
  Ints run;
  for (const EmittedSize& size : sizes) {
    if (size.number) {
      run.push_back(*size.number);
      continue;
    }
    if (!run.empty()) parts.push_back(Vector(std::exchange(run, {})));
    parts.push_back(size.node);
  }
  if (!run.empty() || parts.empty()) parts.push_back(Vector(run));
  return Concat(parts);
}

Node Emitter::Number(int64_t number) {
  Tensor tensor = Tensor::Ints({number});
  tensor.shape.clear();
  return builder_.Constant(tensor);
}

Node Emitter::Dim(Node x, size_t axis) {
  return Onnx("Gather", {Onnx("Shape", {x}), Vector(Ints{static_cast<int64_t>(axis)})});
}

Node Emitter::Cast(Node x, DType to) {
  return Onnx("Cast", {x}, {{"to", static_cast<int64_t>(to)}});
}

Node Emitter::Concat(const std::vector<Node>& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : Onnx("Concat", parts, {{"axis", axis}});
}

Node Emitter::Transpose(Node x, Ints order) {
  if (std::is_sorted(order.begin(), order.end())) return x;
  return Onnx("Transpose", {x}, {{"perm", std::move(order)}});
}

Node Emitter::WithAxes(const std::string& name, Node x, const Ints& axes) {
  if (axes.empty()) return x;
  return opset_ < 13 ? Onnx(name, {x}, {{"axes", axes}}) : Onnx(name, {x, Vector(axes)});
}

Node Emitter::WithElement(const NodeView& vector, Node copy, size_t at,
                          const EmittedSize& element) {
  const DType dtype = vector.value().type->dtype;
  const Shape known = vector.elements();
  std::vector<EmittedSize> sizes(*(*vector.shape())[0].number());
  if (dtype != DType::kInt64) copy = Cast(copy, DType::kInt64);
  for (size_t each = 0; each < sizes.size(); ++each) {
    if (each == at) {
      sizes[each] = element;
    } else if (each < known.size() && known[each].number()) {
      sizes[each].number = known[each].number();
    } else {
      sizes[each].node = Onnx("Gather", {copy, Vector(Ints{static_cast<int64_t>(each)})});
    }
  }
  return dtype == DType::kInt64 ? Vector(sizes) : Cast(Vector(sizes), dtype);
}

bool Emitter::Restate(const NodeView& node, size_t axis, const EmittedSize& size,
                      std::vector<Node>& operands) {
  const std::string name = OperatorNameOf(node);
  const size_t at = name == "Resize" ? 3 : name == "Slice" ? 2 : name == "ConstantOfShape" ? 0 : 1;
  const std::vector<NodeView> views = node.operands();
  if (!IsOneOf(name, {"Resize", "Slice", "ConstantOfShape", "Expand", "Reshape"}) ||
      !IsPresent(views, at))
    return true;
  const Ints shape = NumbersOf(views[at].shape().value_or(Shape())).value_or(Ints());
  if (shape.size() != 1) return false;
  const auto length = static_cast<size_t>(shape[0]);
  size_t entry = axis + length - node.shape()->size();
  if (name == "Slice" || name == "Resize") {
    const std::optional<std::vector<size_t>> listed = ListedAxes(node, length);
    if (!listed) return length == 0;
    entry = std::find(listed->begin(), listed->end(), axis) - listed->begin();
  }
  if (entry >= length) return true;
  const bool is_wide = views[at].value().type->dtype == DType::kInt64;
  operands[at] = WithElement(views[at], operands[at], entry,
                             name == "Slice" ? EmittedSize{is_wide ? INT64_MAX : INT32_MAX} : size);
  return true;
}

Node Emitter::Operand(const NodeView& value, const Lookup& lookup) {
  if (value.kind() != NodeView::Kind::kConstant) return lookup(value);
  const std::vector<ContextView> contexts = value.contexts();
  if (contexts.empty()) {
    if (value.type_view().kind() == TypeView::Kind::kFunction && !value.op() &&
        !value.name().empty())
      throw ErrorAt(place_ ? &*place_ : nullptr, "unsupported",
                    "one of its graphs never runs at the frozen sizes");
    return builder_.ConstantLike(value);
  }
  if (contexts[0].is_nested()) {
    const Graph nested = builder_.AddGraphLike(contexts[0], graph_);
    Fill(contexts[0], nested, lookup);
    return builder_.Function(nested);
  }
  return builder_.Function(CopyOf(contexts[0]));
}

Graph Emitter::CopyOf(const ContextView& context) {
  const auto [entry, is_new] = functions_.try_emplace(context.id());
  if (is_new) pending_.emplace_back(context, entry->second = builder_.AddGraphLike(context));
  return entry->second;
}

Node Emitter::Copy(const NodeView& application, const Lookup& lookup) {
  At(application);
  const Node callee = Operand(*application.callee(), lookup);
  std::vector<Node> operands;
  for (const NodeView& operand : application.operands())
    operands.push_back(Operand(operand, lookup));
  At(application);
  const Node copy = builder_.Call(graph_, callee, operands);
  builder_.NameLike(copy, application);
  if (!application.is_pure() || OperatorNameOf(application) == "getitem")
    builder_.HintLike(copy, application);
  return copy;
}

Node Emitter::Reapply(const NodeView& application, const std::vector<Node>& operands) {
  At(application);
  const Node copy = builder_.Call(graph_, builder_.ConstantLike(*application.callee()), operands);
  builder_.NameLike(copy, application);
  return copy;
}

void Emitter::Fill(const ContextView& context, Graph graph, const Lookup& captured) {
  const Graph outer = Enter(graph);
  std::map<uint32_t, Node> own;
  const Lookup lookup = [&](const NodeView& value) {
    const auto found = own.find(value.id());
    return found != own.end() ? found->second : captured(value);
  };
  for (const NodeView& parameter : context.parameters())
    own[parameter.id()] = builder_.ParameterLike(graph, parameter);
  for (const NodeView& node : context.nodes()) own[node.id()] = Copy(node, lookup);
  builder_.Return(graph, Operand(context.result(), lookup), context.result_names());
  Enter(outer);
}

std::optional<std::pair<ContextView, Graph>> Emitter::TakePending() {
  if (pending_.empty()) return std::nullopt;
  std::optional next = std::move(pending_.back());
  pending_.pop_back();
  return next;
}

void Emitter::FillPending() {
  while (const auto next = TakePending()) Fill(next->first, next->second);
}

}  // namespace anfer::batching
