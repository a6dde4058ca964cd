#include "specialize/effect_analysis.h"

#include "ir/groups.h"
#include "platform/compiler.h"

namespace anfer::specialize {
namespace {

using ir::GraphId;
using ir::NodeId;

// Of an unknown operator nothing is known, not even that it gives the same result twice.
SideEffects SideEffectsOf(const TypedModule& program, ir::PrimitiveId id) {
  const ir::Primitive& primitive = program.module()[id];
  const bool is_operator = primitive.builtin == ir::Builtin::kOperator;
  return {ir::EffectsOf(primitive), false, is_operator && !program.IsPure(id)};
}

}  // namespace

EffectAnalysis::EffectAnalysis(const TypedModule& program)
    : program_(program), module_(program.module()) {
  primitives_.reserve(module_.primitive_count());
  for (ir::PrimitiveId id{0}; id.index < module_.primitive_count(); ++id.index)
    primitives_.push_back({SideEffectsOf(program, id), ir::IsHigherOrder(module_[id].builtin)});
  if (module_.graph_count() > 1) Solved();
}

const Families& EffectAnalysis::Solved() const {
  if (families_) return *families_;
  const Families& families = families_.emplace(program_);
  by_family_.resize(families.count());
  for (const NodeId node : families.passed_primitives()) {
    SideEffects& side_effects = by_family_[families.Of(node)];
    side_effects = side_effects |
                   primitives_[module_.AsConstant(node)->primitive().index].side_effects |
                   SideEffects{.may_fail = true};
  }

  using Family = ir::Id<Families>;
  ir::Groups<Family, uint32_t>::Entries calls;
  std::vector<uint32_t> open_calls(families.count(), 0);
  for (GraphId graph{0}; graph.index < module_.graph_count(); ++graph.index) {
    const uint32_t family = families.Of(graph);
    for (const NodeId node : module_[graph].body) {
      by_family_[family] = by_family_[family] | OwnSideEffectsOf(node);
      const NodeId called = CalledBy(module_, node);
      if (!called.valid()) continue;
      calls.emplace_back(Family{families.Of(called)}, family);
      ++open_calls[family];
    }
  }
  if (calls.empty()) return families;
  const ir::Groups<Family, uint32_t> callers(families.count(), calls);
  std::vector<uint32_t> callees;
  for (uint32_t family = 0; family < families.count(); ++family) {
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
  return families;
}

SideEffects EffectAnalysis::OwnSideEffectsOf(NodeId apply) const {
  const NodeId callee = module_[apply].callee();
  SideEffects side_effects;
  if (module_.AsPrimitive(callee) != nullptr)
    side_effects = primitives_[module_.AsConstant(callee)->primitive().index].side_effects;
  side_effects.may_fail = program_.FactsOf(apply).may_fail;
  return side_effects;
}

ANFER_NOINLINE SideEffects EffectAnalysis::OfCall(NodeId apply) const {
  const NodeId called = CalledBy(module_, apply);
  if (!called.valid()) return OwnSideEffectsOf(apply);
  const uint32_t family = Solved().Of(called);
  return OwnSideEffectsOf(apply) | by_family_[family];
}

SideEffects EffectAnalysis::Of(GraphId graph) const {
  const uint32_t family = Solved().Of(graph);
  return by_family_[family];
}

}  // namespace anfer::specialize
