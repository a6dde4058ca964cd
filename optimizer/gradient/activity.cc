#include "optimizer/gradient/activity.h"

#include <algorithm>

namespace anfer::optimizer::gradient {
namespace {

using analysis::ValueKind;
using ir::GraphId;

bool MayHoldFloats(const analysis::Domain& domain, analysis::ValueId id) {
  const analysis::AbstractValue& value = domain[id];
  if (value.kind == ValueKind::kTensor)
    return ir::IsFloat(value.dtype) || value.dtype == ir::DType::kUnknown;
  return value.kind == ValueKind::kFunction || value.kind == ValueKind::kUnknown ||
         std::any_of(value.children.begin(), value.children.end(),
                     [&](analysis::ValueId child) { return MayHoldFloats(domain, child); });
}

}  // namespace

Activity::Activity(const TypedModule& program)
    : program_(program), module_(program.module()), families_(program) {
  std::vector<bool> is_passed(module_.graph_count(), false);
  const auto note = [&](NodeId use) {
    for (const GraphId graph : NamedBy(use)) is_passed[graph.index] = true;
  };
  for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
    note(module_[graph].result);
    for (const NodeId node : module_[graph].body) {
      if (!NamedBy(node).empty()) continue;
      for (const NodeId operand : module_[node].arguments()) note(operand);
    }
  }
  for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
    if (is_passed[graph.index]) passed_[families_.Of(graph)].push_back(graph);
  }
}

std::vector<GraphId> Activity::NamedBy(NodeId callee) const {
  if (module_.AsGraph(callee).valid()) return {module_.AsGraph(callee)};
  if (!module_.Applies(callee, ir::Builtin::kSwitch)) return {};
  const GraphId then = module_.AsGraph(module_[callee].inputs[2]);
  const GraphId otherwise = module_.AsGraph(module_[callee].inputs[3]);
  if (!then.valid() || !otherwise.valid()) return {};
  return {then, otherwise};
}

std::vector<GraphId> Activity::TargetsOf(NodeId call) const {
  const NodeId callee = module_[call].callee();
  std::vector<GraphId> named = NamedBy(callee);
  if (!named.empty() || module_.AsPrimitive(callee) != nullptr) return named;
  const auto found = passed_.find(families_.Of(callee));
  return found == passed_.end() ? named : found->second;
}

void Activity::Propagate(std::span<const NodeId> nodes, NodeSet& active) const {
  const auto is_active = [&](NodeId node) { return active.contains(node); };
  for (const NodeId node : nodes) {
    const std::span<const NodeId> inputs = module_[node].inputs;
    if (std::none_of(inputs.begin(), inputs.end(), is_active)) continue;
    if (module_.Applies(node, ir::Builtin::kRef) || module_.Applies(node, ir::Builtin::kAssign)) {
      throw ir::InputError("no-derivative", module_.PlaceOf(node),
                           "a gradient cannot pass through a reference");
    }
    if (MayHoldFloats(program_.domain(), program_.ValueOf(node))) active.insert(node);
  }
}

void Activity::NoteCalls(std::span<const NodeId> nodes, const NodeSet& active,
                         std::vector<GraphId>& changed) {
  for (const NodeId node : nodes) {
    if (!active.contains(node)) continue;
    const std::span<const NodeId> arguments = module_[node].arguments();
    const bool binds_active = active.contains(module_[node].callee());
    for (const GraphId target : TargetsOf(node)) {
      const std::vector<ir::Parameter>& parameters = module_[target].parameters;
      if (parameters.size() < arguments.size()) continue;
      const size_t bound = parameters.size() - arguments.size();
      bool has_changed = false;
      for (size_t at = 0; at < parameters.size(); ++at) {
        const NodeId parameter = parameters[at].node;
        if ((at < bound ? binds_active : active.contains(arguments[at - bound])) &&
            MayHoldFloats(program_.domain(), program_.ValueOf(parameter))) {
          has_changed |= parameters_.insert(parameter).second;
        }
      }
      if (has_changed) changed.push_back(target);
    }
  }
}

void Activity::Follow(std::span<const NodeId> nodes, const NodeSet& active) {
  std::vector<GraphId> pending;
  NoteCalls(nodes, active, pending);
  while (!pending.empty()) {
    const GraphId graph = pending.back();
    pending.pop_back();
    NoteCalls(module_[graph].body, ActiveIn(graph), pending);
  }
}

NodeSet Activity::ActiveIn(GraphId graph) const {
  NodeSet active;
  for (const ir::Parameter& parameter : module_[graph].parameters) {
    if (parameters_.contains(parameter.node)) active.insert(parameter.node);
  }
  Propagate(module_[graph].body, active);
  return active;
}

}  // namespace anfer::optimizer::gradient
