#include "analysis/rules/rule.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "analysis/rules/op_context.h"
#include "analysis/rules/op_def.h"

namespace anfer::analysis {
namespace {

auto KeyOf(const OpDef& row) {
  return std::tuple(row.signature->domain, row.signature->name, row.signature->since);
}

// For a rule whose operator has no schema: any operands, and results of the first one's dtype.
Signature OpenSignature(std::string_view domain, std::string_view name) {
  constexpr TypeSet kAnything = ~TypeSet{0};
  return {domain, name, 1, "a? b?", "a~", {kAnything, kAnything}};
}

struct Table {
  std::vector<OpDef> rows;
  std::deque<Signature> open_signatures;
};

Table BuildTable() {
  std::map<std::pair<std::string_view, std::string_view>, const OpRule*> rules;
  for (const std::span<const OpRule> family :
       {AttentionRules(),      CastRules(),         ConvolutionRules(), ElementwiseRules(),
        FusedAttentionRules(), GeneratorRules(),    ImageRules(),       IndexingRules(),
        IntrinsicRules(),      LayoutRules(),       MatrixRules(),      MlRules(),
        NormalizationRules(),  QuantizationRules(), RecurrentRules(),   ReductionRules(),
        ReshapeRules(),        SelectionRules(),    SequenceRules(),    SignalRules(),
        SliceRules(),          TextRules(),         TrainingRules()}) {
    for (const OpRule& rule : family) {
      for (std::string_view names = rule.names; !names.empty();) {
        rules[{rule.domain, TakeWord(names)}] = &rule;
      }
    }
  }
  Table table;
  std::set<std::pair<std::string_view, std::string_view>> with_schema;
  for (const bool is_standard : {true, false}) {
    for (const Signature& signature : is_standard ? StandardSignatures() : RuntimeSignatures()) {
      const auto found = rules.find({signature.domain, signature.name});
      if (found == rules.end()) continue;
      table.rows.push_back({&signature, found->second, is_standard});
      with_schema.insert(found->first);
    }
  }
  for (const auto& [key, rule] : rules) {
    if (with_schema.contains(key)) continue;
    table.open_signatures.push_back(OpenSignature(key.first, key.second));
    table.rows.push_back({&table.open_signatures.back(), rule, false});
  }
  std::sort(table.rows.begin(), table.rows.end(),
            [](const OpDef& a, const OpDef& b) { return KeyOf(a) < KeyOf(b); });
  return table;
}

}  // namespace

std::span<const OpDef> OperatorTable() {
  static const Table table = BuildTable();
  return table.rows;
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
  static const auto newest = [] {
    std::map<std::string_view, int> versions;
    for (const OpDef& row : OperatorTable()) {
      int& version = versions[row.signature->domain];
      version = std::max(version, row.signature->since);
    }
    return versions;
  }();
  const auto found = newest.find(domain);
  return found == newest.end() ? 0 : found->second;
}

RuleOutcome ApplyRule(const OpDef& rule, const ir::Primitive& primitive,
                      std::span<const ValueId> operands, const RuleEnvironment& environment) {
  const auto apply = [&](bool may_assume) {
    return OpContext(primitive, operands, {environment.values, environment.algebra, may_assume})
        .Run([&](OpContext& op) {
          op.Check(rule);
          rule.rule->infer(op);
        });
  };
  RuleOutcome outcome = apply(environment.may_assume);
  // A failure may only show that the rule's assumptions cannot hold.
  if (outcome.result != kFailed || !environment.may_assume) return outcome;
  RuleOutcome unassuming = apply(false);
  return std::move(unassuming.result == kFailed ? outcome : unassuming);
}

}  // namespace anfer::analysis
