#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/symbolic/algebra.h"

namespace anfer::analysis {

// A condition, and the position of the given condition that it is owed to.
struct Conjunct {
  ConditionId condition;
  size_t source;
};

// Says what all the conditions say together, for people: what concerns one symbol comes as bounds
// and residues, the rest is simplified by that, and whatever the others imply is left out. In order
// of source. If they were found to contradict each other, the result is kNever alone.
std::vector<Conjunct> SimplifyConjunction(const Algebra& algebra,
                                          std::span<const ConditionId> conditions);

}  // namespace anfer::analysis
