#pragma once

// What the engine sees of the shape rules.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/domain/value.h"
#include "ir/primitive.h"

namespace anfer::analysis {

class Algebra;
class ValueTable;
struct OpRule;

struct RuleProblem {
  std::string code;
  // Each "{}" stands for the next of `sizes`, which are named only when the message is shown.
  std::string message;
  std::vector<SizeId> sizes;
};

struct RuleOutcome {
  // One output itself, or a tuple of several. Its new sizes are fresh at Symbol::kPendingSite.
  // kFailed, with a problem, if the operator fails on all operands that the arguments allow.
  ValueId result;
  std::vector<ConditionId> requirements;
  std::vector<ConditionId> assumptions;
  std::optional<RuleProblem> problem;
};

struct RuleEnvironment {
  ValueTable& values;
  const Algebra& algebra;  // Knows the user's facts.
  bool may_assume;         // Otherwise a size that needs an assumption is fresh.
};

// Stands in for ApplyRule, and is as pure and as thread-safe.
using CustomRule = std::function<RuleOutcome(
    const ir::Primitive&, std::span<const ValueId> operands, const RuleEnvironment&)>;

// The shape rule for a resolved primitive, or null.
const OpRule* FindRule(const ir::Primitive& primitive);

// Pure: the outcome depends on the arguments alone. No operand is bottom or failed; any may be
// kUnknown, and an omitted one is kNone.
RuleOutcome ApplyRule(const OpRule& rule, const ir::Primitive& primitive,
                      std::span<const ValueId> operands, const RuleEnvironment& environment);

}  // namespace anfer::analysis
