#include "batching/vectorizer.h"

#include <algorithm>
#include <utility>

#include "batching/batching_rules.h"
#include "batching/nodes.h"

namespace anfer::batching {
namespace {

using BatchedKind = Batched::Kind;

Type TypeOf(const NodeView& node) { return node.value().type.value_or(Type()); }

// Rows for each float. Nothing if a float may lie where no pattern reaches.
std::optional<RowPattern> PatternOfFloats(const Type& type) {
  if (type.kind == Type::Kind::kTensor || type.kind == Type::Kind::kScalar)
    return RowPattern{NameOf(type.dtype).starts_with("float")};
  if (type.kind != Type::Kind::kTuple)
    return type.items.empty() ? std::optional(RowPattern()) : std::nullopt;
  RowPattern pattern;
  for (const Type& item : type.items) {
    const std::optional<RowPattern> part = PatternOfFloats(item);
    if (!part) return std::nullopt;
    pattern.items.push_back(*part);
  }
  const auto is_shared = [](const RowPattern& item) { return item.is_shared(); };
  return std::all_of(pattern.items.begin(), pattern.items.end(), is_shared) ? RowPattern()
                                                                            : pattern;
}

// Whether the node already is what Packed would make.
bool IsPackedAs(const Batched& value, const RowPattern& pattern, const Type& type) {
  if (value.has_rows()) return value.layout == Layout() && value.dtype == type.dtype;
  if (value.is_shared()) return pattern.is_shared();
  for (size_t at = 0; value.is_packed && at < value.items.size(); ++at) {
    if (!IsPackedAs(value.items[at], pattern.items[at], type.items[at])) return false;
  }
  return value.is_packed;
}

}  // namespace

RowPattern RowPattern::Of(const Batched& value) {
  RowPattern pattern{value.has_rows()};
  for (const Batched& item : value.items) pattern.items.push_back(Of(item));
  return pattern;
}

bool RowPattern::Cover(const RowPattern& other) {
  if (other.is_shared()) return true;
  if (is_shared()) *this = other;
  bool fits = items.size() == other.items.size();
  for (size_t at = 0; fits && at < items.size(); ++at) fits = items[at].Cover(other.items[at]);
  return fits;
}

std::string RowPattern::ToString() const {
  if (items.empty()) return has_rows ? "r" : "s";
  std::string text = "(";
  for (const RowPattern& item : items) text += item.ToString();
  return text + ")";
}

Batched Vectorizer::ValueOf(const NodeView& value) {
  if (value.kind() != NodeView::Kind::kConstant) return values_.at(value.id());
  Batched constant = Batched::Of(BatchedKind::kShared, value);
  constant.node =
      out_.Operand(value, [this](const NodeView& each) { return values_.at(each.id()).node; });
  return constant;
}

void Vectorizer::WriteBody(const ContextView& context) {
  for (const NodeView& node : context.nodes()) {
    ++visited_;
    out_.At(node);
    Bind(node, Visit(node));
  }
}

Batched Vectorizer::Copied(const NodeView& node) {
  Batched copy = Batched::Of(BatchedKind::kShared, node);
  copy.node = out_.Copy(node, [this](const NodeView& each) { return values_.at(each.id()).node; });
  return copy;
}

Batched Vectorizer::Visit(const NodeView& node) {
  const std::optional<Operator> op = node.op();
  const std::string name = op ? op->name : "";
  bool varies = false;
  for (const NodeView& source : SourcesOf(node)) varies |= !values_.at(source.id()).is_shared();
  std::optional<Batched> batched;
  if (target_ == Target::kModelWithEntries) batched = VisitEntries(node, varies);
  if (name.starts_with("vmap::")) batched = VisitMarker(node, name, varies);
  if (name == "anfer::Variable" || name == "anfer::Gradient") batched = VisitGradient(node, name);
  if (batched) return *std::move(batched);
  if (!varies) {
    // In a model, each row draws its own random numbers.
    const bool draws = is_model() && op && !node.is_pure() && node.callees().empty();
    return draws ? ForEachRow(node) : Copied(node);
  }
  if (!choices_.looped.contains(node.id()) && node.is_reached()) {
    batched = !op                               ? VisitCall(node)
              : IsOneOf(name, {"Loop", "Scan"}) ? VisitLoop(node, *op)
                                                : VisitOperator(node, *op);
  }
  return batched ? *std::move(batched) : ForEachRow(node);
}

std::optional<Batched> Vectorizer::VisitOperator(const NodeView& node, const Operator& op) {
  RowCall call{layouts(), node, op, node.operands()};
  for (const NodeView& operand : call.views) {
    if (!operand.contexts().empty() && op.name != "tuple") return std::nullopt;
    const Batched& value = call.operands.emplace_back(ValueOf(operand));
    if (value.kind == BatchedKind::kDeferred) return std::nullopt;
  }
  if (op.name == "tuple")
    return Batched{.kind = BatchedKind::kTuple, .items = std::move(call.operands)};
  if (IsOneOf(op.name, {"getitem", "anfer::At"})) {
    const Ints index = NumbersOf(call.views[1].elements()).value_or(Ints());
    const Batched& tuple = call.operands[0];
    if (index.size() != 1 || FromStart(index[0], tuple.items.size()) >= tuple.items.size())
      return std::nullopt;
    Batched item = layouts().Item(tuple, FromStart(index[0], tuple.items.size()));
    if (item.kind == BatchedKind::kTuple) return item;
    out_.builder().NameLike(item.node, node);
    if (item.shape && node.shape()) item.shape = node.shape();
    return item;
  }
  const auto is_tuple = [](const Batched& each) { return each.kind == BatchedKind::kTuple; };
  if (std::any_of(call.operands.begin(), call.operands.end(), is_tuple)) return std::nullopt;
  return BatchOperator(std::move(call), is_model());
}

std::optional<Batched> Vectorizer::VisitMarker(const NodeView& node, std::string_view name,
                                               bool varies) {
  const std::vector<NodeView> operands = node.operands();
  const bool is_ours = scope_ && (name == "vmap::Scope" ? node : operands[1]).id() == scope_->id();
  if (varies && (!is_ours || name != "vmap::Stack"))
    throw ErrorAt(&node, "not-batched", "another scope lies within this one");
  if (!is_ours) return std::nullopt;
  if (name == "vmap::Scope") {
    const Batched count = ValueOf(operands[0]);
    SetCount(out_.Apply({"anfer::Vector"}, {count.node}));
    return count;
  }
  Batched value =
      Batched::Of(name == "vmap::Row" ? BatchedKind::kRows : BatchedKind::kShared, node);
  if (!value.shape) throw ErrorAt(&node, "not-batched", "the rank of a row is not known");
  value.node = name == "vmap::Row" ? ValueOf(operands[0]).node : Stacked(operands[0]);
  return value;
}

Node Vectorizer::Stacked(const NodeView& value) {
  Batched rows = ValueOf(value);
  if (rows.kind == BatchedKind::kDeferred) rows = RunForEachRow(value, TypeOf(value));
  const std::optional<Node> node = Packed(rows, {true}, TypeOf(value));
  if (!node) throw ErrorAt(&value, "not-batched", "the rank of a row is not known");
  return *node;
}

// The rows are independent, so the gradient of their sum by a variable with rows has each row's
// own.
std::optional<Batched> Vectorizer::VisitGradient(const NodeView& node, std::string_view name) {
  const std::vector<NodeView> operands = node.operands();
  const Batched first = ValueOf(operands[0]);
  const Type type = TypeOf(node);
  std::optional<RowPattern> pattern;
  std::optional<Node> given;
  std::vector<Node> rest;
  if (name == "anfer::Variable") {
    if (first.is_shared() && !choices_.with_rows.contains(node.id())) return std::nullopt;
    pattern = PatternOfFloats(type);
    if (pattern && pattern->Cover(RowPattern::Of(first))) given = Packed(first, *pattern, type);
  } else {
    const Batched variable = ValueOf(operands[1]);
    if (first.is_shared() && variable.is_shared()) return std::nullopt;
    if (variable.is_shared() && choices_.with_rows.insert(operands[1].id()).second) {
      choices_.has_changed = true;
      throw StalePass();
    }
    pattern = RowPattern::Of(variable);
    rest = {variable.node};
    if (first.is_shared()) given = first.node;
    if (first.has_rows() && !variable.is_shared())
      given = out_.Onnx("ReduceSum", {first.node}, {{"keepdims", int64_t{0}}});
  }
  std::optional<Batched> result;
  if (given) {
    rest.insert(rest.begin(), *given);
    result = Unpacked(out_.Reapply(node, rest), *pattern, type);
  }
  if (!result) throw ErrorAt(&node, "not-batched", "this gradient must be taken for each row");
  return result;
}

std::optional<Node> Vectorizer::Packed(const Batched& value, const RowPattern& pattern,
                                       const Type& type) {
  if (value.kind == BatchedKind::kDeferred) return std::nullopt;
  if (pattern.is_shared()) return value.is_shared() ? std::optional(value.node) : std::nullopt;
  if (pattern.has_rows) {
    const Batched wanted = Batched::Of(BatchedKind::kRows, type);
    if (!value.shape || !wanted.shape || value.rank() != wanted.rank()) return std::nullopt;
    const Node rows = layouts().To(value, {}).node;
    // A shared scalar may be of a narrower type on some path.
    const bool is_typed = value.dtype == type.dtype && (value.has_rows() || !value.is_scalar);
    return is_typed ? rows : out_.Cast(rows, type.dtype);
  }
  const size_t count = pattern.items.size();
  if (type.kind != Type::Kind::kTuple || type.items.size() != count ||
      (!value.is_shared() && value.items.size() != count))
    return std::nullopt;
  if (IsPackedAs(value, pattern, type)) return value.node;
  std::vector<Node> items;
  for (size_t at = 0; at < count; ++at) {
    Batched item = value.is_shared() ? Batched::Of(BatchedKind::kShared, type.items[at])
                                     : layouts().Item(value, at);
    if (value.is_shared()) item.node = out_.Item(value.node, at);
    const std::optional<Node> packed = Packed(item, pattern.items[at], type.items[at]);
    if (!packed) return std::nullopt;
    items.push_back(*packed);
  }
  return out_.Tuple(items);
}

std::optional<Batched> Vectorizer::Unpacked(Node node, const RowPattern& pattern,
                                            const Type& type) {
  Batched value = Batched::Of(pattern.has_rows ? BatchedKind::kRows : BatchedKind::kShared, type);
  value.node = node;
  if (pattern.items.empty())
    return pattern.has_rows && !value.shape ? std::nullopt : std::optional(value);
  if (type.kind != Type::Kind::kTuple || type.items.size() != pattern.items.size())
    return std::nullopt;
  value.kind = BatchedKind::kTuple;
  value.is_packed = true;
  for (size_t at = 0; at < type.items.size(); ++at) {
    std::optional<Batched> item = Unpacked(node, pattern.items[at], type.items[at]);
    if (!item) return std::nullopt;
    value.items.push_back(*std::move(item));
  }
  return value;
}

void Vectorizer::WritePending(const std::optional<NodeView>& scope) {
  while (true) {
    values_.clear();
    copies_.clear();
    scope_.reset();
    if (!pending_.empty()) {
      const Instance instance = std::move(pending_.back());
      pending_.pop_back();
      WriteInstance(instance);
      continue;
    }
    const auto next = out_.TakePending();
    if (!next) return;
    const auto& [context, graph] = *next;
    if (!scope || scope->context() != context) {
      out_.Fill(context, graph);
      continue;
    }
    scope_ = scope;
    out_.Enter(graph);
    for (const NodeView& parameter : context.parameters()) {
      Batched value = Batched::Of(BatchedKind::kShared, parameter);
      value.node = out_.builder().ParameterLike(graph, parameter);
      Bind(parameter, std::move(value));
    }
    WriteBody(context);
    const Batched result = ValueOf(context.result());
    if (!result.is_shared()) throw ErrorAt(&*scope, "not-batched", "a row leaves its scope");
    out_.builder().Return(graph, result.node, context.result_names());
  }
}

}  // namespace anfer::batching
