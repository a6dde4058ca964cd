#include "analysis/rules/rule.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "analysis/rules/listing.h"
#include "analysis/rules/op_context.h"
#include "analysis/rules/op_def.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

auto KeyOf(const OpDef& row) {
  return std::tuple(row.signature->domain, row.signature->name, row.signature->since);
}

constexpr std::string_view kOpenOutputs = "a~";

// For a rule whose operator has no schema: any operands, and results of the first one's dtype.
Signature OpenSignature(std::string_view domain, std::string_view name) {
  constexpr TypeSet kAnything = ~TypeSet{0};
  return {domain, name, 1, "a? b?", kOpenOutputs, {kAnything, kAnything}};
}

using Name = std::pair<std::string_view, std::string_view>;  // With the domain first.

struct Table {
  std::vector<OpDef> rows;
  ir::HashMap<Name, std::span<const OpDef>> versions;
  std::deque<Signature> open_signatures;
};

Table BuildTable() {
  ir::HashMap<Name, const OpRule*> rules;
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
  for (const bool is_standard : {true, false}) {
    for (const Signature& signature : is_standard ? StandardSignatures() : RuntimeSignatures()) {
      const auto found = rules.find({signature.domain, signature.name});
      if (found == rules.end()) continue;
      table.rows.push_back({&signature, found->second, is_standard});
      table.versions.try_emplace(found->first);
    }
  }
  for (const auto& [name, rule] : rules) {
    if (table.versions.contains(name)) continue;
    table.open_signatures.push_back(OpenSignature(name.first, name.second));
    table.rows.push_back({&table.open_signatures.back(), rule, false});
  }
  // Merging is quick on the signatures, which come nearly in order.
  std::stable_sort(table.rows.begin(), table.rows.end(),
                   [](const OpDef& a, const OpDef& b) { return KeyOf(a) < KeyOf(b); });
  for (const OpDef& row : table.rows) {
    std::span<const OpDef>& rows = table.versions[Name(row.signature->domain, row.signature->name)];
    rows = {rows.empty() ? &row : rows.data(), rows.size() + 1};
  }
  return table;
}

const Table& TheTable() {
  static const Table table = BuildTable();
  return table;
}

}  // namespace

std::span<const OpDef> OperatorTable() { return TheTable().rows; }

const OpDef* FindRule(const ir::Primitive& primitive) {
  const auto found = TheTable().versions.find(Name(primitive.domain, primitive.name));
  if (found == TheTable().versions.end()) return nullptr;
  if (primitive.version > NewestKnownVersion(primitive.domain) &&
      !(primitive.domain.empty() && IsUnchangedInNewerOpset(primitive))) {
    return nullptr;
  }
  const OpDef* newest = nullptr;
  for (const OpDef& row : found->second) {
    if (row.signature->since <= primitive.version) newest = &row;
  }
  // ONNX Runtime's operators gain attributes without a new version, and any may change a shape.
  const bool is_extended = newest != nullptr && !newest->is_standard &&
                           newest->signature->outputs != kOpenOutputs &&
                           !NamesEveryAttribute(*newest->signature, primitive);
  return is_extended ? nullptr : newest;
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
