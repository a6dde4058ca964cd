#pragma once

// What the optimizer knows of the dialects in ir/dialects/linked.h.

#include <vector>

#include "optimizer/rule.h"

namespace anfer::optimizer {

// The sets of the pass "rewrite", in the order in which they are tried.
std::vector<RuleSet> LinkedRuleSets();

// The passes that do nothing but replace a dialect's operators.
struct DialectPasses {
  bool (*lower_loops)(TypedModule& program);
  bool (*differentiate)(TypedModule& program);
};
DialectPasses LinkedPasses();

}  // namespace anfer::optimizer
