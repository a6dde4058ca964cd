#pragma once

#include <span>

#include "ir/op_table.h"

namespace anfer::analysis {

class OpContext;

// The shape rule of an operator.
struct OpRule {
  ir::OpVersions op;
  void (*infer)(OpContext& op);
};

// The families, one file each.
std::span<const OpRule> AttentionRules();
std::span<const OpRule> CastRules();
std::span<const OpRule> ConvolutionRules();
std::span<const OpRule> ElementwiseRules();
std::span<const OpRule> ExpertRules();
std::span<const OpRule> FusedAttentionRules();
std::span<const OpRule> GatingRules();
std::span<const OpRule> GenerationRules();
std::span<const OpRule> GeneratorRules();
std::span<const OpRule> ImageRules();
std::span<const OpRule> IndexingRules();
std::span<const OpRule> IntrinsicRules();
std::span<const OpRule> LayoutRules();
std::span<const OpRule> MatrixRules();
std::span<const OpRule> MlRules();
std::span<const OpRule> NormalizationRules();
std::span<const OpRule> PackedWeightRules();
std::span<const OpRule> QuantizationRules();
std::span<const OpRule> RecurrentRules();
std::span<const OpRule> ReductionRules();
std::span<const OpRule> ReshapeRules();
std::span<const OpRule> SelectionRules();
std::span<const OpRule> SequenceRules();
std::span<const OpRule> SignalRules();
std::span<const OpRule> SliceRules();
std::span<const OpRule> TextRules();
std::span<const OpRule> TrainingRules();

}  // namespace anfer::analysis
