#include "optimizer/rules/rule_sets.h"

#include <utility>

#include "optimizer/pass_manager.h"

namespace anfer::optimizer {

const std::vector<std::shared_ptr<const RuleSet>>& BuiltinRuleSets() {
  static const std::vector<std::shared_ptr<const RuleSet>> kSets = [] {
    constexpr bool kNeedsModel = true;
    RuleSet sets[] = {
        {"partials", "partials", PartialRules()},
        {"selector-partials", "selector-partials", SelectorPartialRules()},
        {"tuples", "tuples", TupleRules()},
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
    std::vector<std::shared_ptr<const RuleSet>> shared;
    for (RuleSet& set : sets) shared.push_back(std::make_shared<const RuleSet>(std::move(set)));
    return shared;
  }();
  return kSets;
}

}  // namespace anfer::optimizer
