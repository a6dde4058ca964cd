#pragma once

#include <span>
#include <string_view>

#include "analysis/rules/signature.h"

namespace anfer::analysis {

class OpContext;

// One function that serves every version of some operators.
struct OpRule {
  std::string_view names;  // Separated by spaces.
  void (*infer)(OpContext& op);
  std::string_view domain;
  // Scalar operands are weakly typed, and scalars alone give a scalar.
  bool is_elementwise = false;
};

inline constexpr std::string_view kMl = "ai.onnx.ml";
inline constexpr std::string_view kMicrosoft = "com.microsoft";

// One row of the operator table.
struct OpDef {
  const Signature* signature;
  const OpRule* rule;
  bool is_standard;
};

// Every row, in order of domain, name and version.
std::span<const OpDef> OperatorTable();

// The families, one file each.
std::span<const OpRule> AttentionRules();
std::span<const OpRule> CastRules();
std::span<const OpRule> ConvolutionRules();
std::span<const OpRule> ElementwiseRules();
std::span<const OpRule> FusedAttentionRules();
std::span<const OpRule> GeneratorRules();
std::span<const OpRule> ImageRules();
std::span<const OpRule> IndexingRules();
std::span<const OpRule> IntrinsicRules();
std::span<const OpRule> LayoutRules();
std::span<const OpRule> MatrixRules();
std::span<const OpRule> MlRules();
std::span<const OpRule> NormalizationRules();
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
