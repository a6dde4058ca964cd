// The canonical forms of min, max and broadcast.

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/memoized.h"
#include "analysis/symbolic/polynomial.h"
#include "analysis/symbolic/prover.h"
#include "analysis/symbolic/stairs.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;
using Candidates = absl::InlinedVector<Polynomial, 3>;

constexpr size_t kMaxOperands = 12;
// Trying a case digests all facts again, for each pair of operands.
constexpr size_t kMaxFactsForCases = 12;
constexpr size_t kMaxOperandsForCases = 3;

bool IsNeverAbove(const Algebra& algebra, const Polynomial& a, Polynomial b) {
  return IsAtLeast(algebra, b.Add(a, -1), 0);
}

// Adds a candidate for the minimum, and drops those that can never be alone in being least.
void Offer(const Algebra& algebra, const Polynomial& offered, Candidates& candidates) {
  for (const Polynomial& other : candidates) {
    if (IsNeverAbove(algebra, other, offered)) return;
  }
  const auto is_beaten = [&](const Polynomial& other) {
    return IsNeverAbove(algebra, offered, other);
  };
  candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_beaten),
                   candidates.end());
  candidates.push_back(offered);
}

// p + k*min(a, b) is min(p + k*a, p + k*b) for a positive k.
void OfferFlattened(const Algebra& algebra, const Polynomial& offered, Candidates& candidates) {
  const SizeTable& table = algebra.table();
  const auto is_minimum = [&](Term term) {
    return term.coefficient > 0 && table[term.monomial].kind == SizeKind::kMin;
  };
  if (absl::c_count_if(offered.terms(), is_minimum) != 1) {
    Offer(algebra, offered, candidates);
    return;
  }
  const Term term = *absl::c_find_if(offered.terms(), is_minimum);
  for (const SizeId operand : table[term.monomial].operands) {
    Polynomial branch = offered;
    Offer(algebra, branch.Remove(term.monomial).Add(operand, term.coefficient), candidates);
  }
}

// Leaves every coefficient non-negative, and 0 in some candidate. Returns what it took.
Polynomial TakeCommonPart(const SizeTable& table, Candidates& candidates) {
  Polynomial common(table);
  common.SetConstant(INT64_MAX);
  for (const Polynomial& candidate : candidates) {
    common.SetConstant(std::min(common.constant(), candidate.constant()));
    for (const Term& term : candidate.terms()) {
      int64_t least = term.coefficient;
      for (const Polynomial& other : candidates) {
        least = std::min(least, other.CoefficientOf(term.monomial));
      }
      common.Remove(term.monomial).AddTerm({least, term.monomial});
    }
  }
  for (Polynomial& candidate : candidates) candidate.Add(common, -1);
  return common;
}

// Divides the candidates by the non-negative number and atoms that all hold. Returns these.
SizeId TakeCommonFactor(const Algebra& algebra, Candidates& candidates) {
  SizeTable& table = algebra.table();
  int64_t content = 0;
  SizeList atoms;
  for (const Polynomial& candidate : candidates) {
    content = std::gcd(std::gcd(content, candidate.Content()), candidate.constant());
    if (!candidate.IsConstant()) atoms = FactorsOf(table, candidate.terms()[0].monomial);
  }
  for (Polynomial& candidate : candidates) candidate.Divide(content);
  SizeId factor = table.Constant(content);
  for (const SizeId atom : atoms) {
    if (table.BoundsOf(atom).lower < 0) continue;
    Candidates divided;
    for (const Polynomial& candidate : candidates) {
      const Polynomial::Split split = candidate.SplitBy(table, atom);
      if (!split.without.IsZero()) break;
      divided.push_back(split.with);
    }
    if (divided.size() < candidates.size()) continue;
    candidates = divided;
    factor = algebra.Mul(factor, atom);
  }
  return factor;
}

// The minimum for sign 1, and for -1 the maximum, which is -min(-a, -b).
SizeId Extremum(const Algebra& algebra, std::span<const SizeId> sizes, int64_t sign) {
  SizeTable& table = algebra.table();
  if (sizes.empty() || !absl::c_all_of(sizes, std::mem_fn(&SizeId::valid))) return {};
  SizeList sorted(sizes.begin(), sizes.end());
  absl::c_sort(sorted, [&](SizeId a, SizeId b) { return table.Before(a, b); });

  // One operand may settle it whole, though no single branch of it does.
  Candidates whole;
  for (const SizeId size : sorted) Offer(algebra, Polynomial(table, size).Scale(sign), whole);
  if (whole.size() == 1) return whole[0].Scale(sign).Intern(table);
  Candidates candidates;
  for (const Polynomial& offered : whole) OfferFlattened(algebra, offered, candidates);
  if (candidates.size() == 1) return candidates[0].Scale(sign).Intern(table);

  Polynomial result = TakeCommonPart(table, candidates);
  if (candidates.size() > kMaxOperands || !absl::c_all_of(candidates, std::mem_fn(&Polynomial::ok)))
    return {};
  const SizeId factor = TakeCommonFactor(algebra, candidates);
  SizeList operands;
  for (const Polynomial& candidate : candidates) operands.push_back(candidate.Intern(table));
  absl::c_sort(operands, [&](SizeId a, SizeId b) { return table.Before(a, b); });
  result.Add(algebra.Mul(factor, InternAtom(table, SizeKind::kMin, operands)));
  return result.Scale(sign).Intern(table);
}

bool ShareSymbols(const SizeTable& table, SizeId a, SizeId b) {
  bool shared = false;
  table.ForEachSymbol(b, [&](SizeId symbol) { shared = shared || table.Mentions(a, symbol); });
  return shared;
}

// Whether broadcast(a, b) is a: so it is unless a is 1 while b is not.
bool Absorbs(const Algebra& algebra, SizeId a, SizeId b, size_t operands) {
  if (a == b || algebra.IsEqual(a, SmallSize(1)) == Truth::kNo) return true;
  if (algebra.IsEqual(b, SmallSize(1)) == Truth::kYes) return true;
  // Adding a fact simplifies the others, which may come back here.
  const Facts* facts = algebra.facts();
  if (facts != nullptr && !facts->complete()) return false;
  const bool uses_facts =
      facts != nullptr && facts->size() <= kMaxFactsForCases && operands <= kMaxOperandsForCases;
  if (!uses_facts && !ShareSymbols(algebra.table(), a, b)) return false;
  const Algebra judge = uses_facts ? algebra : Algebra(algebra.table());
  const ConditionId differ[] = {judge.Equal(a, SmallSize(1)), judge.NotEqual(b, SmallSize(1))};
  return !HasWitness(judge, differ) && judge.With(differ).IsContradictory();
}

SizeId BroadcastOfFormulas(const Algebra& algebra, SizeId a, SizeId b) {
  SizeTable& table = algebra.table();
  SizeList offered;
  for (const SizeId size : {a, b}) {
    const SizeNode& node = table[size];
    if (node.kind != SizeKind::kBroadcast) offered.push_back(size);
    if (node.kind == SizeKind::kBroadcast) {
      offered.insert(offered.end(), node.operands.begin(), node.operands.end());
    }
  }
  // Of two operands that would each do, the one in the inputs' terms stays, or else the lighter.
  absl::c_sort(offered, [&](SizeId x, SizeId y) {
    if (table.HasLocal(x) != table.HasLocal(y)) return table.HasLocal(y);
    return table.Before(x, y);
  });
  SizeList kept;
  for (const SizeId size : offered) {
    if (absl::c_any_of(kept,
                       [&](SizeId other) { return Absorbs(algebra, other, size, offered.size()); }))
      continue;
    const auto is_absorbed = [&](SizeId other) {
      return Absorbs(algebra, size, other, offered.size());
    };
    kept.erase(std::remove_if(kept.begin(), kept.end(), is_absorbed), kept.end());
    kept.push_back(size);
  }
  if (kept.size() > kMaxOperands) return {};
  return kept.size() == 1 ? kept[0] : InternAtom(table, SizeKind::kBroadcast, kept);
}

// A disjunction is a weak fact, so a short one is taken an alternative at a time.
std::vector<Algebra> CasesOf(const Algebra& algebra, ConditionId condition) {
  constexpr size_t kMostCases = 4;
  const ConditionNode& node = algebra.table()[condition];
  if (node.kind != ConditionNode::Kind::kOr || node.parts.size() > kMostCases)
    return {algebra.With(condition)};
  std::vector<Algebra> cases;
  for (const ConditionId part : node.parts) cases.push_back(algebra.With(part));
  return cases;
}

}  // namespace

SizeId Algebra::Min(std::span<const SizeId> sizes) const { return Extremum(*this, sizes, 1); }
SizeId Algebra::Max(std::span<const SizeId> sizes) const { return Extremum(*this, sizes, -1); }

SizeId Algebra::Min(SizeId a, SizeId b) const {
  const std::optional<int64_t> left = table_->AsConstant(a);
  const std::optional<int64_t> right = table_->AsConstant(b);
  if (left && right) return *left < *right ? a : b;
  if (a == b) return a;
  return Memoized(fact_set_, Query::kMin, a.index, b.index, [&] { return Min({{a, b}}); });
}

SizeId Algebra::Max(SizeId a, SizeId b) const {
  const std::optional<int64_t> left = table_->AsConstant(a);
  const std::optional<int64_t> right = table_->AsConstant(b);
  if (left && right) return *left < *right ? b : a;
  if (a == b) return a;
  return Memoized(fact_set_, Query::kMax, a.index, b.index, [&] { return Max({{a, b}}); });
}

SizeId Algebra::Broadcast(SizeId a, SizeId b) const {
  if (a == b || b == SmallSize(1)) return a;
  if (a == SmallSize(1)) return b;
  if (!a.valid() || !b.valid()) return {};
  if (table_->AsConstant(a)) return table_->AsConstant(b) ? SizeId{} : a;
  if (table_->AsConstant(b)) return b;
  return Memoized(fact_set_, Query::kBroadcast, a.index, b.index,
                  [&] { return BroadcastOfFormulas(*this, a, b); });
}

SizeId Algebra::Indicator(ConditionId condition) const {
  if (!condition.valid()) return {};
  if (condition == kAlways || condition == kNever) return SmallSize(condition == kAlways ? 1 : 0);
  const ConditionNode& node = (*table_)[condition];
  const SizeId one = SmallSize(1);
  switch (node.kind) {
    case ConditionNode::Kind::kNonNegative:
      return Min(Max(Add(node.size, one), SmallSize(0)), one);
    case ConditionNode::Kind::kNonZero:
      return Min(Max(node.size, Neg(node.size)), one);
    case ConditionNode::Kind::kZero:
      return Sub(one, Min(Max(node.size, Neg(node.size)), one));
    default:
      SizeList parts;
      for (const ConditionId part : node.parts) parts.push_back(Indicator(part));
      return node.kind == ConditionNode::Kind::kAnd ? Min(parts) : Max(parts);
  }
}

SizeId Algebra::Select(ConditionId condition, SizeId then, SizeId otherwise) const {
  if (condition == kAlways || then == otherwise) return then;
  if (condition == kNever) return otherwise;
  if (!condition.valid() || !then.valid() || !otherwise.valid()) return {};
  const std::vector<Algebra> chosen = CasesOf(*this, condition);
  const std::vector<Algebra> rejected = CasesOf(*this, Not(condition));
  const auto holds = [](const std::vector<Algebra>& cases, auto comparison, SizeId a, SizeId b) {
    return std::all_of(cases.begin(), cases.end(), [&](const Algebra& each) {
      return (each.*comparison)(a, b) == Truth::kYes;
    });
  };
  if (holds(chosen, &Algebra::IsEqual, then, otherwise)) return otherwise;
  if (holds(rejected, &Algebra::IsEqual, then, otherwise)) return then;
  constexpr auto kAtMost = &Algebra::IsLessEqual;
  if (holds(chosen, kAtMost, then, otherwise) && holds(rejected, kAtMost, otherwise, then))
    return Min(then, otherwise);
  if (holds(chosen, kAtMost, otherwise, then) && holds(rejected, kAtMost, then, otherwise))
    return Max(then, otherwise);
  if (const SizeId steps = ChoiceAsStairs(*this, condition, then, otherwise); steps.valid())
    return steps;
  return Add(otherwise, Mul(Indicator(condition), Sub(then, otherwise)));
}

}  // namespace anfer::analysis
