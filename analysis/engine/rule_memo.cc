#include "analysis/engine/rule_memo.h"

#include <algorithm>

#include "analysis/support/hash.h"
#include "ir/hash_bytes.h"

namespace anfer::analysis {
namespace {

inline uint64_t HashOf(const RuleMemo::Key& key) {
  uint64_t hash = Mix(key.may_assume ? 1 : 0, uint64_t{key.operation} << 32 | key.facts.index);
  for (const ValueId operand : key.operands) hash = Mix(hash, operand.index);
  return hash;
}

auto Matching(const RuleMemo::Key& key) {
  return [&key](const RuleMemo::Entry& entry) {
    return entry.key.operation == key.operation && entry.key.facts == key.facts &&
           entry.key.may_assume == key.may_assume &&
           std::equal(key.operands.begin(), key.operands.end(), entry.key.operands.begin(),
                      entry.key.operands.end());
  };
}

// One more than the highest index of a pending size in the outcome.
uint32_t CountPending(const RuleOutcome& outcome, const Domain& domain) {
  const SizeTable& sizes = domain.sizes();
  uint32_t count = 0;
  const auto note = [&](SizeId id) {
    const Symbol& symbol = *sizes.AsSymbol(id);
    if (symbol.kind == Symbol::Kind::kFresh && symbol.site == Symbol::kPendingSite) {
      count = std::max(count, symbol.index + 1);
    }
  };
  ForEachLocalSize(domain.values, outcome.result,
                   [&](SizeId size) { sizes.ForEachSymbol(size, note); });
  for (const auto* conditions : {&outcome.requirements, &outcome.assumptions}) {
    for (const ConditionId condition : *conditions) {
      if (sizes.HasLocal(condition)) sizes.ForEachSymbol(condition, note);
    }
  }
  return count;
}

const RuleMemo::Remarks* CopyRemarks(const RuleOutcome& outcome, ir::Arena& arena) {
  if (outcome.requirements.empty() && outcome.assumptions.empty() && !outcome.problem)
    return nullptr;
  RuleMemo::Remarks remarks{arena.Copy<ConditionId>(outcome.requirements),
                            arena.Copy<ConditionId>(outcome.assumptions)};
  if (outcome.problem) {
    remarks.problem_code = arena.Copy(outcome.problem->code);
    remarks.problem_message = arena.Copy(outcome.problem->message);
    remarks.problem_sizes = arena.Copy<SizeId>(outcome.problem->sizes);
  }
  return arena.Copy(std::span<const RuleMemo::Remarks>(&remarks, 1)).data();
}

}  // namespace

uint32_t RuleMemo::NumberOf(std::string_view fingerprint) {
  return fingerprints_.Intern(
      ir::HashBytes(fingerprint), [&](std::string_view known) { return known == fingerprint; },
      [&](ir::Arena& arena) { return arena.Copy(fingerprint); });
}

const RuleMemo::Entry* RuleMemo::Find(const Key& key) const {
  const std::optional<uint32_t> found = entries_.Find(HashOf(key), Matching(key));
  return found ? &entries_[*found] : nullptr;
}

const RuleMemo::Entry& RuleMemo::Add(const Key& key, const RuleOutcome& outcome,
                                     const Domain& domain) {
  FreshSizes fresh{domain.sizes(), Symbol::kPendingSite, CountPending(outcome, domain)};
  const ValueId result = NameUnknowns(domain, outcome.result, fresh);
  return entries_[entries_.Intern(HashOf(key), Matching(key), [&](ir::Arena& arena) {
    const Remarks* remarks = CopyRemarks(outcome, arena);
    const bool is_plain =
        fresh.next == 0 && remarks == nullptr && domain[result].kind == ValueKind::kTensor;
    Entry entry{key, result, fresh.next > 0, is_plain, remarks};
    entry.key.operands = arena.Copy(key.operands);
    return entry;
  })];
}

}  // namespace anfer::analysis
