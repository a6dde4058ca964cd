#include "analysis/rules/rule.h"

#include <utility>

#include "analysis/rules/op_context.h"
#include "analysis/rules/op_rule.h"

namespace anfer::analysis {

const OpRule* FindRule(const ir::Primitive& primitive) {
  static const ir::OpTable<OpRule> rules = {
      AttentionRules(),      CastRules(),         ConvolutionRules(), ElementwiseRules(),
      FusedAttentionRules(), GeneratorRules(),    ImageRules(),       IndexingRules(),
      IntrinsicRules(),      LayoutRules(),       MatrixRules(),      MlRules(),
      NormalizationRules(),  QuantizationRules(), RecurrentRules(),   ReductionRules(),
      ReshapeRules(),        SelectionRules(),    SequenceRules(),    SignalRules(),
      SliceRules(),          TextRules(),         TrainingRules()};
  return rules.FindForAnyMode(primitive);
}

RuleOutcome ApplyRule(const OpRule& rule, const ir::Primitive& primitive,
                      std::span<const ValueId> operands, const RuleEnvironment& environment) {
  const auto apply = [&](bool may_assume) {
    return OpContext(primitive, operands, {environment.values, environment.algebra, may_assume})
        .Run([&](OpContext& op) {
          op.Check();
          rule.infer(op);
        });
  };
  RuleOutcome outcome = apply(environment.may_assume);
  // A failure may only show that the rule's assumptions cannot hold.
  if (outcome.result != kFailed || !environment.may_assume) return outcome;
  RuleOutcome unassuming = apply(false);
  return std::move(unassuming.result == kFailed ? outcome : unassuming);
}

}  // namespace anfer::analysis
