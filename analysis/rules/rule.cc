#include "analysis/rules/rule.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/rules/op_context.h"
#include "analysis/rules/op_def.h"

namespace anfer::analysis {
namespace {

auto KeyOf(const OpDef& row) {
  return std::tuple(row.signature->domain, row.signature->name, row.signature->since);
}

std::vector<OpDef> BuildTable() {
  std::map<std::pair<std::string_view, std::string_view>, const OpRule*> rules;
  for (const std::span<const OpRule> family : {AttentionRules(),
                                               CastRules(),
                                               ConvolutionRules(),
                                               ElementwiseRules(),
                                               FusedAttentionRules(),
                                               GeneratorRules(),
                                               ImageRules(),
                                               IndexingRules(),
                                               LayoutRules(),
                                               MatrixRules(),
                                               MlRules(),
                                               NormalizationRules(),
                                               QuantizationRules(),
                                               RecurrentRules(),
                                               ReductionRules(),
                                               ReshapeRules(),
                                               SelectionRules(),
                                               SequenceRules(),
                                               SignalRules(),
                                               SliceRules(),
                                               TextRules()}) {
    for (const OpRule& rule : family) {
      for (std::string_view names = rule.names; !names.empty();) {
        rules[{rule.domain, TakeWord(names)}] = &rule;
      }
    }
  }
  std::vector<OpDef> table;
  for (const bool is_standard : {true, false}) {
    for (const Signature& signature : is_standard ? StandardSignatures() : RuntimeSignatures()) {
      const auto found = rules.find({signature.domain, signature.name});
      if (found != rules.end()) table.push_back({&signature, found->second, is_standard});
    }
  }
  std::sort(table.begin(), table.end(),
            [](const OpDef& a, const OpDef& b) { return KeyOf(a) < KeyOf(b); });
  return table;
}

}  // namespace

std::span<const OpDef> OperatorTable() {
  static const std::vector<OpDef> table = BuildTable();
  return table;
}

const OpDef* FindRule(const ir::Primitive& primitive) {
  const std::span<const OpDef> table = OperatorTable();
  const std::tuple<std::string_view, std::string_view, int> key(primitive.domain, primitive.name,
                                                                primitive.version);
  const auto after = std::partition_point(table.begin(), table.end(),
                                          [&](const OpDef& row) { return KeyOf(row) <= key; });
  if (after == table.begin()) return nullptr;
  const OpDef& row = after[-1];
  const bool is_it =
      row.signature->name == primitive.name && row.signature->domain == primitive.domain;
  return is_it ? &row : nullptr;
}

int NewestKnownVersion(std::string_view domain) {
  if (domain.empty()) return ir::kNewestOpset;
  int newest = 0;
  for (const OpDef& row : OperatorTable()) {
    if (row.signature->domain == domain) newest = std::max(newest, row.signature->since);
  }
  return newest;
}

RuleOutcome ApplyRule(const OpDef& rule, const ir::Primitive& primitive,
                      std::span<const ValueId> operands, const RuleEnvironment& environment) {
  return OpContext(primitive, operands, environment).Run([&](OpContext& op) {
    op.Check(rule);
    rule.rule->infer(op);
  });
}

}  // namespace anfer::analysis
