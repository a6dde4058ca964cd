#include "optimizer/rules/rule_sets.h"

#include <utility>

#include "optimizer/linked.h"

namespace anfer::optimizer {

const std::vector<std::shared_ptr<const RuleSet>>& BuiltinRuleSets() {
  static const std::vector<std::shared_ptr<const RuleSet>> kSets = [] {
    std::vector<RuleSet> sets = {
        {"partials", "partials", PartialRules()},
        {"selector-partials", "selector-partials", SelectorPartialRules()},
        {"tuples", "tuples", TupleRules()},
    };
    for (RuleSet& set : LinkedRuleSets()) sets.push_back(std::move(set));
    std::vector<std::shared_ptr<const RuleSet>> shared;
    for (RuleSet& set : sets) shared.push_back(std::make_shared<const RuleSet>(std::move(set)));
    return shared;
  }();
  return kSets;
}

}  // namespace anfer::optimizer
