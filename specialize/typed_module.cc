#include "specialize/typed_module.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <utility>

#include "analysis/domain/constants.h"
#include "analysis/domain/describe.h"
#include "analysis/engine/rule_memo.h"
#include "ir/registry.h"
#include "ir/scopes.h"
#include "platform/compiler.h"

namespace anfer::specialize {

using analysis::ValueKind;

TypedModule::TypedModule(ir::Module module, std::shared_ptr<analysis::Generation> generation,
                         const analysis::Algebra& algebra)
    : module_(std::move(module)),
      generation_(std::move(generation)),
      values_(&generation_->values),
      algebra_(algebra),
      any_function_(values_->Compound(ValueKind::kFunction, {}, 1)) {}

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
  clone.has_garbage_ = has_garbage_;
  clone.has_backward_nodes_ = has_backward_nodes_;
  return clone;
}

void TypedModule::Reserve(size_t nodes) {
  module_.Reserve(nodes);
  facts_.reserve(nodes);
}

void TypedModule::Compact() {
  journal_.reset();
  has_garbage_ = false;
  const std::vector<ir::NodeId> origins = module_.Compact();
  const std::vector<NodeFacts> old_facts = std::exchange(facts_, {});
  facts_.reserve(origins.size());
  for (ir::NodeId node{0}; node.index < origins.size(); ++node.index) {
    const uint32_t origin = origins[node.index].index;
    const ir::Constant* constant = module_.AsConstant(node);
    const bool is_tensor = constant != nullptr && constant->kind == ir::Constant::Kind::kTensor;
    const bool is_kept = origin < old_facts.size() && (constant == nullptr || is_tensor);
    facts_.push_back(is_kept ? old_facts[origin] : NodeFacts());
    if (is_tensor) facts_.back() = FactsOf(node);
  }
  first_new_node_ = module_.node_count();
}

// A tensor's value takes time to make.
void TypedModule::StoreFactsOfNewTensors() {
  for (; first_new_node_ < module_.node_count(); ++first_new_node_) {
    const ir::NodeId node{first_new_node_};
    const ir::Constant* constant = module_.AsConstant(node);
    if (constant != nullptr && constant->kind == ir::Constant::Kind::kTensor)
      SetFacts(node, FactsOf(node));
  }
}

void TypedModule::Sweep() {
  has_garbage_ = true;
  const std::vector<ir::GraphId> reached = module_.graph_count() == 1
                                               ? std::vector{module_.entry()}
                                               : ir::ReachableGraphs(module_, module_.entry());
  if (!journal_ && reached.size() * 2 < module_.graph_count()) return Compact();
  StoreFactsOfNewTensors();
  if (reached.size() == module_.graph_count()) return;
  std::vector<bool> is_reached(module_.graph_count(), false);
  for (const ir::GraphId graph : reached) is_reached[graph.index] = true;
  const ir::NodeId none = module_.AddConstant({});
  for (ir::GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
    const ir::GraphId parent = module_[graph].parent;
    if (!is_reached[graph.index]) {
      Edit(graph) = {.result = none};
    } else if (parent.valid() && !is_reached[parent.index]) {
      Edit(graph).parent = {};
    }
  }
}

ir::Graph& TypedModule::Edit(ir::GraphId graph) {
  if (journal_) journal_->graphs.emplace_back(graph, module_[graph]);
  return module_[graph];
}

void TypedModule::Undo() {
  Journal journal = std::exchange(journal_, {}).value_or(Journal());
  for (; !journal.inputs.empty(); journal.inputs.pop_back())
    SetInput(journal.inputs.back().apply, journal.inputs.back().at, journal.inputs.back().node);
  for (; !journal.graphs.empty(); journal.graphs.pop_back())
    module_[journal.graphs.back().first] = std::move(journal.graphs.back().second);
  Compact();
}

ANFER_NOINLINE NodeFacts TypedModule::DerivedFactsOf(ir::NodeId node) const {
  const ir::Constant* constant = module_.AsConstant(node);
  if (constant == nullptr) return node.index < facts_.size() ? facts_[node.index] : NodeFacts();
  const bool is_function = constant->kind == ir::Constant::Kind::kGraph ||
                           constant->kind == ir::Constant::Kind::kPrimitive;
  return {is_function ? any_function_ : Erased(FromConstant(*values_, module_, *constant)), false};
}

ir::Effects TypedModule::TokenKindOf(ir::NodeId node) const {
  const analysis::AbstractValue& value = TypeOf(node);
  return value.kind == ValueKind::kToken ? static_cast<ir::Effects>(value.tag) : ir::Effects::kNone;
}

bool TypedModule::IsPure(ir::PrimitiveId id) const {
  // Where the strides allow no view, this copies what the memory holds at that time.
  if (module_[id].id == op::kReshape && ir::GivesView(module_[id])) return false;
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

ir::NodeId TypedModule::Function(ir::Builtin builtin) {
  ir::PrimitiveId& primitive = builtins_[static_cast<size_t>(builtin)];
  if (!primitive.valid()) primitive = module_.AddPrimitive(ir::MakePrimitive(IdOf(builtin), 0));
  return module_.AddConstant({.kind = ir::Constant::Kind::kPrimitive, .bits = primitive.index});
}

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
