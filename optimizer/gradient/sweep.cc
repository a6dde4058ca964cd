#include "optimizer/gradient/sweep.h"

#include <utility>

#include "analysis/rules/rule.h"
#include "ir/builder.h"

namespace anfer::optimizer::gradient {
namespace {

using analysis::ValueId;
using analysis::ValueKind;

// Back ends are surer to know this operator set than the newest.
constexpr int kOpset = 21;

}  // namespace

int64_t Step::Int(std::string_view attribute, int64_t otherwise) const {
  return primitive.Int(attribute, otherwise);
}

NodeId Sweep::Callee(ir::OpId id, std::vector<ir::Attribute> attributes, int outputs) const {
  return ir::Builder(module_, backward_)
      .Function(ir::MakePrimitive(id, kOpset, std::move(attributes), outputs));
}

// Only an operator's rule says anything of a result; other values are lazy cotangents.
ValueId Sweep::ValueOf(NodeId callee, const Nodes& operands) const {
  const ir::Primitive* primitive = module_.AsPrimitive(callee);
  const analysis::OpRule* rule = primitive != nullptr ? analysis::FindRule(*primitive) : nullptr;
  if (rule == nullptr) return analysis::kUnknown;
  analysis::ValueList values;
  for (const NodeId operand : operands)
    values.push_back(program_.Portable(program_.ValueOf(operand)));
  const analysis::Domain domain = program_.domain();
  const ValueId value =
      ApplyRule(*rule, *primitive, values, {domain.values, domain.algebra, false}).result;
  return HasResult(value) ? program_.Portable(value) : analysis::kUnknown;
}

NodeId Sweep::NewNode(ir::GraphId graph, NodeId callee, const Nodes& operands) {
  return program_.NewApply(graph, callee, operands, {ValueOf(callee, operands), false}, location_);
}

NodeId Sweep::Apply(NodeId callee, const Nodes& operands) {
  const NodeId node = NewNode(backward_, callee, operands);
  program_.SetFacts(node, {program_.ValueOf(node), false, {.is_backward = true}});
  return body_.emplace_back(node);
}

NodeId Sweep::Op(ir::OpId id, const Nodes& operands, std::vector<ir::Attribute> attributes,
                 int outputs) {
  return Apply(Callee(id, std::move(attributes), outputs), operands);
}

NodeId Sweep::Item(NodeId tuple, int64_t index) {
  const NodeId item = Op(op::kGetItem, {tuple, Int(index)});
  const analysis::AbstractValue& whole = program_.TypeOf(tuple);
  if (whole.kind == ValueKind::kTuple && index < std::ssize(whole.children)) {
    program_.SetFacts(item,
                      {program_.Portable(whole.children[index]), false, {.is_backward = true}});
  }
  return item;
}

NodeId Sweep::None() const { return ir::Builder(module_, backward_).None(); }
NodeId Sweep::Int(int64_t value) const { return ir::Builder(module_, backward_).Int(value); }
NodeId Sweep::Ints(std::span<const int64_t> values) const {
  return ir::Builder(module_, backward_).Ints(values);
}

NodeId Sweep::Number(NodeId like, double value) const {
  ir::Builder build(module_, backward_);
  const auto tensor = [&](ir::DType dtype, auto number) {
    return build.Tensor(dtype, {}, {reinterpret_cast<const char*>(&number), sizeof number});
  };
  const analysis::AbstractValue& type = program_.TypeOf(like);
  if (type.dtype == ir::DType::kFloat32) return tensor(type.dtype, static_cast<float>(value));
  if (type.dtype == ir::DType::kFloat64 && !type.is_scalar) return tensor(type.dtype, value);
  return build.Float(value);
}

NodeId Sweep::Measure(NodeId value, ir::OpId id, std::vector<ir::Attribute> attributes) {
  const NodeId callee = Callee(id, std::move(attributes), 1);
  Nodes& place = module_[value].kind == ir::NodeKind::kApply ? after_[value] : front_;
  for (const NodeId known : place) {
    if (module_[known].callee() == callee && module_[known].inputs[1] == value) return known;
  }
  return place.emplace_back(NewNode(forward_, callee, {value}));
}

NodeId Sweep::Before(NodeId user, NodeId callee, const Nodes& operands,
                     specialize::NodeFacts facts) {
  return before_[user].emplace_back(
      program_.NewApply(forward_, callee, operands, facts, location_));
}

void Sweep::AddDense(NodeId node, NodeId cotangent) {
  if (!IsActive(node)) return;
  const analysis::AbstractValue& type = program_.TypeOf(node);
  if (type.kind != ValueKind::kTensor) return AddLazy(node, cotangent);
  if (program_.TypeOf(cotangent).dtype != type.dtype) {
    cotangent = Op(op::kCast, {cotangent}, {{"to", static_cast<int64_t>(type.dtype)}});
  }
  if (type.is_scalar && !program_.TypeOf(cotangent).is_scalar)
    cotangent = Op(op::kItem, {cotangent});
  const NodeId sum = cotangents_[node].dense;
  cotangents_[node].dense = sum.valid() ? Op(op::kAdd, {sum, cotangent}) : cotangent;
}

NodeId Sweep::Accumulated(NodeId sum, NodeId more) {
  if (!sum.valid() || !more.valid()) return sum.valid() ? sum : more;
  return Op(op::kAccumulate, {sum, more});
}

void Sweep::AddLazy(NodeId node, NodeId cotangent) {
  if (IsActive(node)) cotangents_[node].lazy = Accumulated(cotangents_[node].lazy, cotangent);
}

void Sweep::AddToItem(NodeId node, int64_t index, NodeId cotangent) {
  if (!IsActive(node)) return;
  NodeId& item = cotangents_[node].items[index];
  item = Accumulated(item, cotangent);
}

NodeId Sweep::TakeLazy(NodeId node) {
  if (!HasCotangent(node)) return None();
  const Cotangent parts = std::move(cotangents_[node]);
  cotangents_.erase(node);
  if (parts.items.empty()) return Accumulated(parts.dense, parts.lazy);
  Nodes items(parts.items.rbegin()->first + 1, None());
  for (const auto& item : parts.items) items[item.first] = item.second;
  return Accumulated(parts.lazy, Op(op::kTuple, items));
}

NodeId Sweep::TakeDense(NodeId node) {
  const bool is_dense = HasCotangent(node) && cotangents_[node].dense.valid();
  const NodeId cotangent = TakeLazy(node);
  if (is_dense) return cotangent;
  const analysis::AbstractValue& type = program_.TypeOf(node);
  if (type.is_scalar) return Op(op::kFill, {cotangent, Number(node, 0)});
  return Op(op::kOrZeros, {cotangent, ShapeOf(node)}, {{"to", static_cast<int64_t>(type.dtype)}});
}

Nodes Sweep::Finish() {
  Nodes& body = module_[forward_].body;
  for (const NodeId node : std::exchange(body, std::move(front_))) {
    if (const auto found = before_.find(node); found != before_.end())
      body.insert(body.end(), found->second.begin(), found->second.end());
    body.push_back(node);
    if (const auto found = after_.find(node); found != after_.end())
      body.insert(body.end(), found->second.begin(), found->second.end());
  }
  return std::move(body_);
}

void AddBroadcast(Sweep& sweep, NodeId operand, NodeId cotangent) {
  if (!sweep.IsActive(operand)) return;
  const analysis::AbstractValue& wide = sweep.program().TypeOf(cotangent);
  const bool is_number = wide.has_rank && wide.dims.empty();
  sweep.AddDense(operand,
                 is_number ? cotangent : sweep.Op(op::kSumTo, {cotangent, sweep.ShapeOf(operand)}));
}

}  // namespace anfer::optimizer::gradient
