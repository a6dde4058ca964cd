#pragma once

#include <cstdint>
#include <vector>

#include "specialize/families.h"

namespace anfer::specialize {

// What running something may do besides giving its result.
struct Conduct {
  ir::Effects effects = ir::Effects::kNone;
  bool may_fail = false;  // Or never return.
  bool is_random = false;

  friend bool operator==(const Conduct&, const Conduct&) = default;
  Conduct operator|(const Conduct& other) const {
    return {effects | other.effects, may_fail || other.may_fail, is_random || other.is_random};
  }
};

// The conduct of every application, as the program is now. A call has that of every function in
// its callee's family, to a fixed point over recursion.
class Behaviour {
 public:
  explicit Behaviour(const TypedModule& program);

  const Families& families() const { return families_; }
  Conduct Of(ir::NodeId apply) const;
  Conduct Of(ir::GraphId graph) const { return by_family_[families_.Of(graph)]; }

 private:
  Conduct OwnConductOf(ir::NodeId apply) const;

  const TypedModule& program_;
  Families families_;
  std::vector<Conduct> by_family_;
  ir::SideTable<ir::NodeId, Conduct> primitives_;
};

}  // namespace anfer::specialize
