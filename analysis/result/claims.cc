#include "analysis/result/claims.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <tuple>
#include <utility>

#include "analysis/symbolic/conjunction.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

// A summary may be reached with exponentially many different sizes. Leaving requirements out is
// sound, so only this many visits are made beyond one for each summary.
constexpr size_t kSpareVisits = 4096;
constexpr size_t kMaxEarlierFacts = 64;

}  // namespace

std::vector<RawClaim> CollectRequirements(const Analysis& analysis, const EntryView& view) {
  // A context, its parameters, and the condition under which this call of it is not made.
  using Visit = std::tuple<const Summary*, SizeList, ConditionId>;
  const auto claims_nothing = [](const Summary* summary) { return summary->claims.empty(); };
  if (std::all_of(view.summaries().begin(), view.summaries().end(), claims_nothing)) return {};
  const Domain& domain = analysis.program().domain();
  std::vector<RawClaim> found;
  ir::HashSet<ConditionId> known = {kAlways, ConditionId{}};
  ir::HashSet<Visit> seen;
  const size_t max_visits = view.summaries().size() + kSpareVisits;

  for (std::deque<Visit> pending = {{&analysis.entry(), {}, kNever}}; !pending.empty();
       pending.pop_front()) {
    const Summary& summary = *std::get<const Summary*>(pending.front());
    const SizeList& parameters = std::get<SizeList>(pending.front());
    const ConditionId excuse = std::get<ConditionId>(pending.front());
    const auto in_inputs_terms = [&](SizeId id) {
      const Symbol& symbol = *domain.sizes().AsSymbol(id);
      if (symbol.kind == Symbol::Kind::kParameter) return parameters[symbol.index];
      return symbol.kind == Symbol::Kind::kInput ? id : SizeId{};
    };
    std::optional<Algebra> in_branch;
    for (RawClaim claim : summary.claims) {
      if (claim.kind != RawClaim::Kind::kRequirement) continue;
      if (domain.sizes().HasLocal(claim.condition)) {
        claim.condition = domain.algebra.Substitute(claim.condition, in_inputs_terms);
      }
      if (excuse != kNever && claim.condition.valid()) {
        if (!in_branch) in_branch = domain.algebra.With(domain.algebra.Not(excuse));
        if (in_branch->Decide(claim.condition) == Truth::kYes) continue;
        claim.condition = domain.algebra.Or(excuse, claim.condition);
      }
      if (known.insert(claim.condition).second) found.push_back(claim);
    }
    for (const CallEdge& call : summary.calls) {
      if (call.callee == nullptr || seen.size() >= max_visits) continue;
      if (call.is_conditional && !call.excuse.valid()) continue;
      if (call.callee->claims.empty() && call.callee->calls.empty()) continue;
      Visit next{call.callee, call.actuals,
                 call.is_conditional ? domain.algebra.Or(excuse, call.excuse) : excuse};
      if (!std::get<ConditionId>(next).valid()) continue;
      for (SizeId& size : std::get<SizeList>(next))
        size = domain.algebra.Substitute(size, in_inputs_terms);
      if (seen.insert(next).second) pending.push_back(std::move(next));
    }
  }
  return found;
}

std::vector<RawClaim> CollectAssumptions(const Analysis& analysis, const EntryView& view) {
  std::vector<RawClaim> found;
  ir::HashSet<ConditionId> known = {kAlways};
  for (const Summary* summary : view.summaries()) {
    Algebra required = analysis.program().domain().algebra;
    ir::HashSet<ConditionId> facts;
    size_t next_fact = 0;
    for (RawClaim claim : summary->claims) {
      if (claim.kind != RawClaim::Kind::kAssumption) continue;
      const ConditionId translated = view.Translate(*summary, claim.condition);
      if (known.contains(translated.valid() ? translated : claim.condition)) continue;
      for (; summary->claims[next_fact].node != claim.node; ++next_fact) {
        const RawClaim& earlier = summary->claims[next_fact];
        if (earlier.kind == RawClaim::Kind::kRequirement && facts.size() < kMaxEarlierFacts &&
            facts.insert(earlier.condition).second) {
          required = required.With(earlier.condition);
        }
      }
      if (required.Decide(claim.condition) == Truth::kYes) continue;
      if (translated.valid()) claim.condition = translated;
      known.insert(claim.condition);
      found.push_back(claim);
    }
  }
  return found;
}

std::vector<RawClaim> Simplified(const Algebra& algebra, const std::vector<RawClaim>& claims) {
  std::vector<ConditionId> conditions;
  conditions.reserve(claims.size());
  for (const RawClaim& claim : claims) conditions.push_back(claim.condition);
  std::vector<RawClaim> simplified;
  for (const auto& [condition, source] : SimplifyConjunction(algebra, conditions)) {
    simplified.push_back({claims[source].node, condition, claims[source].kind});
  }
  return simplified;
}

}  // namespace anfer::analysis
