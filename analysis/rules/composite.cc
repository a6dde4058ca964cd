#include "analysis/rules/composite.h"

#include <utility>

#include "analysis/domain/fact_flow.h"

namespace anfer::analysis {

ValueList Composite::Shown(const Domain& domain, std::span<const ValueId> operands) const {
  ValueList shown = WithoutFacts(domain.values, operands);
  if (keeps_sizes) return shown;
  for (ValueId& operand : shown) operand = WithoutLocalSizes(domain, operand);
  return shown;
}

CompositeCode Composite::CodeFor(const ir::Primitive& primitive, std::span<const ValueId> shown,
                                 const Domain& domain) const {
  // An expansion keeps no assumptions.
  const RuleEnvironment unassuming{domain.values, domain.algebra, false};
  try {
    Expansion expansion(shown, unassuming);
    const Expansion::Handle result = expand(primitive, expansion);
    RuleOutcome outcome = expansion.Outcome(result);
    return {std::move(expansion).TakeSteps(), result, std::move(outcome)};
  } catch (Expansion::Refusal& refusal) {
    return {.outcome = {.result = kFailed, .problem = std::move(refusal.problem)}};
  }
}

Composite CompositeOfRow(const ir::Primitive& primitive) {
  const ir::Decomposition decomposition = ir::DecompositionOf(primitive);
  if (decomposition == nullptr) return {};
  return {[decomposition](const ir::Primitive& applied, Expansion& code) {
    return decomposition(code, applied).handle;
  }};
}

}  // namespace anfer::analysis
