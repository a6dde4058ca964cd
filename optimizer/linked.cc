#include "optimizer/linked.h"

#include "optimizer/pass_manager.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {

std::vector<RuleSet> LinkedRuleSets() {
  constexpr bool kNeedsModel = true;
  return {
      {"branches", kRewritePass, BranchRules(), kNeedsModel},
      {"fold", kRewritePass, FoldingRules(), kNeedsModel},
      {"sizes", kRewritePass, SizeRules(), kNeedsModel},
      {"idle", kRewritePass, IdentityRules()},
      {"fusions", kRewritePass, FusionRules(), kNeedsModel},
      {"layout", kRewritePass, LayoutRules()},
      // The new weights are written as operators on constants, which must then be folded.
      {"weights", kRewritePass, WeightRules(), kNeedsModel, "fold-operator"},
      {"arithmetic", kRewritePass, ArithmeticRules()},
  };
}

DialectPasses LinkedPasses() { return {LowerLoops, Differentiate}; }

}  // namespace anfer::optimizer
