#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "specialize/families.h"

namespace anfer::specialize {

// What running something may do besides giving its result.
struct SideEffects {
  ir::Effects effects = ir::Effects::kNone;
  bool may_fail = false;  // Or never return.
  bool is_random = false;

  friend bool operator==(const SideEffects&, const SideEffects&) = default;
  SideEffects operator|(const SideEffects& other) const {
    return {effects | other.effects, may_fail || other.may_fail, is_random || other.is_random};
  }
};

// The side effects of every application, as the program is now. A call has those of every function
// in its callee's family, to a fixed point over recursion.
class EffectAnalysis {
 public:
  explicit EffectAnalysis(const TypedModule& program);

  SideEffects Of(ir::NodeId apply) const {
    const ir::Constant* callee = module_.AsConstant(module_[apply].callee());
    if (callee == nullptr || callee->kind != ir::Constant::Kind::kPrimitive ||
        primitives_[callee->primitive().index].is_higher_order) {
      return OfCall(apply);
    }
    SideEffects side_effects = primitives_[callee->primitive().index].side_effects;
    side_effects.may_fail = program_.FactsOf(apply).may_fail;
    return side_effects;
  }
  SideEffects Of(ir::GraphId graph) const;

 private:
  struct PrimitiveEffects {
    SideEffects side_effects;
    bool is_higher_order;
  };

  SideEffects OfCall(ir::NodeId apply) const;
  SideEffects OwnSideEffectsOf(ir::NodeId apply) const;
  // A program of one graph seldom has a call, so its families are found at the first.
  const Families& Solved() const;

  const TypedModule& program_;
  const ir::Module& module_;
  std::vector<PrimitiveEffects> primitives_;
  mutable std::optional<Families> families_;
  mutable std::vector<SideEffects> by_family_;
};

}  // namespace anfer::specialize
