#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/rules/composite.h"
#include "analysis/rules/custom_traits.h"
#include "analysis/rules/rule.h"
#include "ir/type.h"

namespace anfer::analysis {

class JoinPolicy;
class UserDomain;

// What the user adds to a program for one analysis.
struct Options {
  // A size's name and the number or formula that it equals.
  std::vector<std::pair<std::string, std::string>> dims;
  // Types that replace those declared for the entry's parameters of these names.
  std::vector<std::pair<std::string, ir::Type>> inputs;
  // Conditions on the inputs' sizes that are taken as facts.
  std::vector<std::string> facts;
  bool may_assume = true;
  // Takes the default of an entry's parameter as its value, though a caller could override it.
  bool trust_defaults = false;
  // Fills what is unknown of any node's value from its hint, and not only an unknown operator's.
  bool trust_hints = false;
  // How many contexts one graph gets in a recursion that constants decide, before it is widened.
  uint32_t unroll_budget = 64;
  uint32_t max_contexts = 4'000'000;
  // Up to this many call paths, every call of a graph is analysed with its exact arguments. A
  // program with many calls gets more, unless this is 0.
  uint64_t exact_paths = 1024;
  // Lets values of different types be joined. It must outlive the analysis.
  const JoinPolicy* join_policy = nullptr;
  // What a branch requires is reported under the condition on sizes that picks the branch.
  bool lifts_branch_requirements = false;
  // Starting threads costs about as much as evaluating this many nodes. With 0, all work is shared.
  uint32_t nodes_before_threads = 2000;
  // Asked often, from any thread. Once it says yes, the analysis throws an error "cancelled".
  std::function<bool()> should_stop;
  // Asked once for each operator that has no rule. May give an empty one.
  std::function<CustomRule(const ir::Primitive&)> find_custom_rule;
  // May be asked of any operator.
  std::function<CustomTraits(const ir::Primitive&)> find_custom_traits;

  // Their facts are found together with the types.
  std::vector<std::shared_ptr<const UserDomain>> domains;
  // May be asked of any operator, and gives an empty one unless the user has decomposed it.
  // `find_custom_rule` gives the rule of such an operator too.
  std::function<Composite(const ir::Primitive&)> find_composite;

  Composite CompositeOf(const ir::Primitive& primitive) const {
    return find_composite ? find_composite(primitive) : Composite();
  }
  CustomTraits TraitsOf(const ir::Primitive& primitive) const {
    return find_custom_traits ? find_custom_traits(primitive) : CustomTraits();
  }
};

struct Statistics {
  uint64_t contexts = 0;      // Distinct contexts analysed, the members of recursions included.
  uint64_t context_hits = 0;  // Calls answered by a context that another call had asked for.
  uint64_t rounds = 0;        // Rounds of all recursions.
  uint64_t nodes = 0;         // Applications evaluated.
  uint64_t rule_calls = 0;    // Applications of operators.
  uint64_t rule_hits = 0;     // Those of them answered from the memo.

  // These depend on the schedule. They stay 0 unless threads were started.
  uint64_t shared_nanoseconds = 0;  // From then until the end.
  uint64_t busy_nanoseconds = 0;    // In tasks, summed over the threads.
  uint64_t lock_nanoseconds = 0;    // The part of that spent waiting to add to an interner.
};

}  // namespace anfer::analysis
