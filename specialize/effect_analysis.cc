#include "specialize/effect_analysis.h"

#include "ir/groups.h"

namespace anfer::specialize {
namespace {

using ir::GraphId;
using ir::NodeId;

// Of an unknown operator nothing is known, not even that it gives the same result twice.
SideEffects SideEffectsOf(const TypedModule& program, ir::PrimitiveId id) {
  const ir::Primitive& primitive = program.module()[id];
  const bool is_operator = primitive.builtin == ir::Builtin::kOperator;
  return {ir::EffectsOf(primitive.builtin), false, is_operator && !program.IsPure(id)};
}

}  // namespace

EffectAnalysis::EffectAnalysis(const TypedModule& program)
    : program_(program), families_(program), by_family_(families_.count()) {
  const ir::Module& module = program.module();
  for (NodeId node{0}; node.index < module.node_count(); ++node.index) {
    if (module.AsPrimitive(node) == nullptr) continue;
    primitives_[node] = SideEffectsOf(program, module.AsConstant(node)->primitive());
    SideEffects& side_effects = by_family_[families_.Of(node)];
    side_effects = side_effects | primitives_[node] | SideEffects{.may_fail = true};
  }

  using Family = ir::Id<Families>;
  ir::Groups<Family, uint32_t>::Entries calls;
  std::vector<uint32_t> open_calls(families_.count(), 0);
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    const uint32_t family = families_.Of(graph);
    for (const NodeId node : module[graph].body) {
      by_family_[family] = by_family_[family] | OwnSideEffectsOf(node);
      const NodeId called = CalledBy(module, node);
      if (!called.valid()) continue;
      calls.emplace_back(Family{families_.Of(called)}, family);
      ++open_calls[family];
    }
  }
  if (calls.empty()) return;
  const ir::Groups<Family, uint32_t> callers(families_.count(), calls);
  std::vector<uint32_t> callees;
  for (uint32_t family = 0; family < families_.count(); ++family) {
    if (!callers[{family}].empty()) callees.push_back(family);
  }

  // The families that are left when the leaves have been peeled off can get into a recursion.
  std::vector<uint32_t> pending;
  for (const uint32_t callee : callees) {
    if (open_calls[callee] == 0) pending.push_back(callee);
  }
  while (!pending.empty()) {
    const uint32_t callee = pending.back();
    pending.pop_back();
    for (const uint32_t caller : callers[{callee}]) {
      if (--open_calls[caller] == 0) pending.push_back(caller);
    }
  }
  for (const uint32_t callee : callees) by_family_[callee].may_fail |= open_calls[callee] > 0;
  for (pending = std::move(callees); !pending.empty();) {
    const uint32_t callee = pending.back();
    pending.pop_back();
    for (const uint32_t caller : callers[{callee}]) {
      const SideEffects wider = by_family_[caller] | by_family_[callee];
      if (wider != by_family_[caller]) pending.push_back(caller);
      by_family_[caller] = wider;
    }
  }
}

SideEffects EffectAnalysis::OwnSideEffectsOf(NodeId apply) const {
  SideEffects side_effects = primitives_.Get(program_.module()[apply].callee());
  side_effects.may_fail = program_.FactsOf(apply).may_fail;
  return side_effects;
}

SideEffects EffectAnalysis::Of(NodeId apply) const {
  const NodeId called = CalledBy(program_.module(), apply);
  return called.valid() ? OwnSideEffectsOf(apply) | by_family_[families_.Of(called)]
                        : OwnSideEffectsOf(apply);
}

}  // namespace anfer::specialize
