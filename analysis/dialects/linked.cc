#include "analysis/dialects/linked.h"

#include "analysis/dialects/onnx_loops.h"
#include "analysis/rules/op_rule.h"

namespace anfer::analysis {

const ir::OpTable<OpRule>& LinkedRules() {
  static const ir::OpTable<OpRule> rules = {
      AttentionRules(),    CastRules(),           ConvolutionRules(), ElementwiseRules(),
      ExpertRules(),       FusedAttentionRules(), GatingRules(),      GenerationRules(),
      GeneratorRules(),    ImageRules(),          IndexingRules(),    IntrinsicRules(),
      LayoutRules(),       MatrixRules(),         MlRules(),          NormalizationRules(),
      PackedWeightRules(), QuantizationRules(),   RecurrentRules(),   ReductionRules(),
      ReshapeRules(),      SelectionRules(),      SequenceRules(),    SignalRules(),
      SliceRules(),        TextRules(),           TrainingRules()};
  return rules;
}

const ir::OpTable<HigherOrderRule>& LinkedHigherOrderRules() {
  static const ir::OpTable<HigherOrderRule> rules = {OnnxLoopRules()};
  return rules;
}

}  // namespace anfer::analysis
