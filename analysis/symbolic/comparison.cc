// Bounds, and comparisons that answer yes, no or unknown.

#include <algorithm>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/memoized.h"
#include "analysis/symbolic/polynomial.h"
#include "analysis/symbolic/prover.h"

namespace anfer::analysis {
namespace {

using ConditionKind = ConditionNode::Kind;

Truth IsNonNegative(const Algebra& algebra, const Polynomial& p) {
  const Interval rough = RoughBounds(algebra, p);
  if (rough.lower >= 0) return Truth::kYes;
  if (rough.upper < 0) return Truth::kNo;
  if (IsRoughExact(algebra, p)) return Truth::kUnknown;
  const Interval seen = SampledRange(algebra, p);
  if (seen.lower >= 0 && ProveAtLeast(algebra, p, 0)) return Truth::kYes;
  return seen.upper < 0 && ProveAtLeast(algebra, p.Negated(), 1) ? Truth::kNo : Truth::kUnknown;
}

Truth IsZero(const Algebra& algebra, const Polynomial& p) {
  if (!p.ok()) return Truth::kUnknown;
  if (p.IsConstant()) return p.constant() == 0 ? Truth::kYes : Truth::kNo;
  if (p.constant() % p.Content() != 0) return Truth::kNo;
  if (algebra.facts() != nullptr && algebra.facts()->ExcludesZero(algebra, p)) return Truth::kNo;
  const Interval seen = SampledRange(algebra, p);
  if (seen.lower > 0 && IsAtLeast(algebra, p, 1)) return Truth::kNo;
  if (seen.upper < 0 && IsAtLeast(algebra, p.Negated(), 1)) return Truth::kNo;
  const bool is_zero = seen.lower >= 0 && seen.upper <= 0 && IsAtLeast(algebra, p, 0) &&
                       IsAtLeast(algebra, p.Negated(), 0);
  return is_zero ? Truth::kYes : Truth::kUnknown;
}

// Compares with 0 each form that the facts give the polynomial.
Truth Decide(const Algebra& algebra, const Polynomial& p, ConditionKind kind) {
  const auto test = kind == ConditionKind::kZero ? IsZero : IsNonNegative;
  const Facts* facts = algebra.facts();
  Truth truth = test(algebra, p);
  if (truth != Truth::kUnknown || facts == nullptr || !facts->rewrites()) return truth;
  if (IsSeenBothWays(algebra, kind, p)) return truth;
  SizeTable& table = algebra.table();
  const SizeId size = p.Intern(table);
  const SizeId rewritten = facts->Rewrite(algebra, size);
  if (rewritten != size) truth = test(algebra, {table, rewritten});
  if (truth != Truth::kUnknown) return truth;
  const SizeId split = facts->SplitByPeriods(table, rewritten);
  return split == rewritten ? truth : test(algebra, {table, split});
}

}  // namespace

Interval Algebra::Bounds(SizeId size) const {
  if (!SizeTable::IsStored(size)) return table_->BoundsOf(size);
  return Memoized(fact_set_, Query::kBounds, size.index, 0, [&] {
    Interval bounds = RoughBounds(*this, size);
    const Polynomial p(*table_, facts_ == nullptr ? size : facts_->Rewrite(*this, size));
    bounds.lower = std::max(bounds.lower, LowerBound(*this, p, Interval::kNoUpper));
    const int64_t negated_upper = LowerBound(*this, p.Negated(), Interval::kNoUpper);
    bounds.upper = std::min(bounds.upper, Saturate(-Wide{negated_upper}));
    return bounds;
  });
}

Truth Algebra::IsEqual(SizeId a, SizeId b) const {
  if (!a.valid() || !b.valid()) return Truth::kUnknown;
  if (a == b) return Truth::kYes;
  if (table_->AsConstant(a) && table_->AsConstant(b)) return Truth::kNo;
  return Memoized(fact_set_, Query::kIsEqual, a.index, b.index, [&] {
    return analysis::Decide(*this, Polynomial(*table_, a).Add(b, -1), ConditionKind::kZero);
  });
}

Truth Algebra::IsLessEqual(SizeId a, SizeId b) const {
  if (!a.valid() || !b.valid()) return Truth::kUnknown;
  const std::optional<int64_t> left = table_->AsConstant(a);
  const std::optional<int64_t> right = table_->AsConstant(b);
  if (left && right) return *left <= *right ? Truth::kYes : Truth::kNo;
  if (left && *left <= table_->BoundsOf(b).lower && *left != Interval::kNoLower) return Truth::kYes;
  return Memoized(fact_set_, Query::kIsLessEqual, a.index, b.index, [&] {
    return analysis::Decide(*this, Polynomial(*table_, b).Add(a, -1), ConditionKind::kNonNegative);
  });
}

Truth Algebra::IsLess(SizeId a, SizeId b) const {
  const Truth opposite = IsLessEqual(b, a);
  if (opposite == Truth::kUnknown) return opposite;
  return opposite == Truth::kYes ? Truth::kNo : Truth::kYes;
}

}  // namespace anfer::analysis
