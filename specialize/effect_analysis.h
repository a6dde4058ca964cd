#pragma once

#include <cstdint>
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

  const Families& families() const { return families_; }
  SideEffects Of(ir::NodeId apply) const;
  SideEffects Of(ir::GraphId graph) const { return by_family_[families_.Of(graph)]; }

 private:
  SideEffects OwnSideEffectsOf(ir::NodeId apply) const;

  const TypedModule& program_;
  Families families_;
  std::vector<SideEffects> by_family_;
  ir::SideTable<ir::NodeId, SideEffects> primitives_;
};

}  // namespace anfer::specialize
