#include "specialize/typed_module.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <utility>

#include "analysis/domain/constants.h"
#include "analysis/domain/describe.h"
#include "analysis/engine/rule_memo.h"
#include "ir/registry.h"

namespace anfer::specialize {

using analysis::ValueKind;

TypedModule::TypedModule(ir::Module module, std::shared_ptr<analysis::Generation> generation,
                         const analysis::Algebra& algebra)
    : module_(std::move(module)), generation_(std::move(generation)), algebra_(algebra) {}

TypedModule TypedModule::CloneWithoutGraphs() const {
  TypedModule clone(module_.CloneWithoutGraphs(), generation_, algebra_);
  clone.is_declared_pure_ = is_declared_pure_;
  clone.warnings_ = warnings_;
  return clone;
}

TypedModule TypedModule::Clone() const {
  TypedModule clone = CloneWithoutGraphs();
  clone.module_ = module_.Clone();
  clone.facts_ = facts_;
  return clone;
}

void TypedModule::Compact() {
  const std::vector<ir::NodeId> origins = module_.Compact();
  const auto old_facts = std::exchange(facts_, decltype(facts_)(origins.size()));
  for (ir::NodeId node{0}; node.index < origins.size(); ++node.index) {
    const ir::Constant* constant = module_.AsConstant(node);
    if (constant != nullptr && constant->kind != ir::Constant::Kind::kTensor) continue;
    facts_[node] = old_facts.Get(origins[node.index]);
    // A tensor's value takes time to make, so it is stored.
    if (constant != nullptr) facts_[node] = FactsOf(node);
  }
}

analysis::Domain TypedModule::domain() const { return {generation_->values, algebra_}; }

NodeFacts TypedModule::FactsOf(ir::NodeId node) const {
  const NodeFacts facts = facts_.Get(node);
  const ir::Constant* constant = module_.AsConstant(node);
  if (constant == nullptr || facts.value != analysis::kUnknown) return facts;
  return {Erased(FromConstant(generation_->values, module_, *constant)), false};
}

ir::Effects TypedModule::TokenKindOf(ir::NodeId node) const {
  const analysis::AbstractValue& value = TypeOf(node);
  return value.kind == ValueKind::kToken ? static_cast<ir::Effects>(value.tag) : ir::Effects::kNone;
}

bool TypedModule::IsPure(ir::PrimitiveId id) const {
  return ir::PurityOf(module_[id]) == ir::Purity::kPure || is_declared_pure_.Get(id) != 0;
}

std::string TypedModule::Describe(ir::NodeId node) const {
  std::string text = analysis::Describe(generation_->values, module_, ValueOf(node));
  const Marks marks = FactsOf(node).marks;
  if (marks.is_kept) text += marks.is_sliced ? ", kept in slices" : ", kept";
  return marks.is_duplicate ? text + ", recomputed" : text;
}

void TypedModule::Warn(ir::Diagnostic warning) {
  const auto is_it = [&](const ir::Diagnostic& known) { return Render(known) == Render(warning); };
  if (std::none_of(warnings_.begin(), warnings_.end(), is_it))
    warnings_.push_back(std::move(warning));
}

ValueId TypedModule::AnyFunction() const {
  return generation_->values.Compound(ValueKind::kFunction, {}, 1);
}

ValueId TypedModule::Erased(ValueId id) const {
  const analysis::AbstractValue& value = generation_->values[id];
  if (value.kind == ValueKind::kFunction) return AnyFunction();
  if (value.kind == ValueKind::kKeyword) return Erased(value.children[0]);
  if (value.children.empty()) return id;
  analysis::ValueDraft draft(value);
  for (ValueId& child : draft.children) child = Erased(child);
  return draft.InternIn(generation_->values);
}

ValueId TypedModule::Portable(ValueId value) const { return WithoutLocalSizes(domain(), value); }

ir::NodeId TypedModule::NewApply(ir::GraphId graph, ir::NodeId callee,
                                 std::span<const ir::NodeId> arguments, NodeFacts facts,
                                 ir::LocationId location) {
  absl::InlinedVector<ir::NodeId, 8> inputs = {callee};
  inputs.insert(inputs.end(), arguments.begin(), arguments.end());
  const ir::NodeId node = module_.AddDetached(ir::NodeKind::kApply, graph, inputs, {}, location);
  SetFacts(node, facts);
  return node;
}

ir::NodeId TypedModule::NewParameter(ir::GraphId graph, std::string_view name, ValueId value) {
  const ir::NodeId node = module_.AddDetached(ir::NodeKind::kParameter, graph, {}, name);
  SetFacts(node, {value, false});
  return node;
}

}  // namespace anfer::specialize
