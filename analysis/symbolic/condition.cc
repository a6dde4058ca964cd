// The canonical forms of conditions. Comparisons are pushed through minima, divisions and common
// factors, so that they end up about the symbols themselves wherever they can.

#include <algorithm>
#include <cstdlib>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/memoized.h"
#include "analysis/symbolic/polynomial.h"
#include "analysis/symbolic/prover.h"

namespace anfer::analysis {
namespace {

using ConditionKind = ConditionNode::Kind;
using ConditionList = absl::InlinedVector<ConditionId, 6>;

constexpr uint32_t kFormulasPerCondition = 4;
constexpr int kMaxSplitMinima = 3;

ConditionId Known(Truth truth) { return truth == Truth::kYes ? kAlways : kNever; }

ConditionId Compare(SizeTable& table, ConditionKind kind, SizeId size) {
  return size.valid() ? table.InternCondition({.kind = kind, .size = size}) : ConditionId{};
}

// Builds one comparison with 0, in a bounded number of steps.
class Normalizer {
 public:
  explicit Normalizer(const Algebra& algebra) : algebra_(algebra), table_(algebra.table()) {}

  ConditionId NonNegative(Polynomial p) {
    if (!p.ok()) return {};
    if (!p.IsConstant()) p.Divide(p.Content());
    const SizeId size = p.Intern(table_);
    const Truth truth = algebra_.IsLessEqual(SmallSize(0), size);
    if (truth != Truth::kUnknown) return Known(truth);
    if (--steps_left_ < 0) return Compare(table_, ConditionKind::kNonNegative, size);

    if (const SizeId atom = p.CommonAtom(); IsNaturalFactor(p, atom)) {
      const Polynomial factor(table_, atom);
      Polynomial rest = p.SplitBy(table_, atom).with;
      if (p.constant() == 0) return algebra_.Or(NonNegative(factor.Negated()), NonNegative(rest));
      if (p.constant() == -1) {
        return algebra_.And(NonNegative(Polynomial(factor).AddConstant(-1)),
                            NonNegative(rest.AddConstant(-1)));
      }
    }
    if (const Term* minimum = MinimumToSplit(p)) {
      ConditionList parts;
      for (const SizeId operand : table_[minimum->monomial].operands) {
        Polynomial branch = p;
        parts.push_back(
            NonNegative(branch.Remove(minimum->monomial).Add(operand, minimum->coefficient)));
      }
      return minimum->coefficient > 0 ? algebra_.And(parts) : algebra_.Or(parts);
    }
    if (CountDivisions(p) == 1) {
      if (const Polynomial cleared = WithoutDivision(p); cleared.ok()) return NonNegative(cleared);
      // An inequality that leaves a remainder one value, or all but one.
      if (IsAtLeast(algebra_, p.Negated(), 0)) return Equation(ConditionKind::kZero, p);
      if (IsAtLeast(algebra_, p, -1)) return Equation(ConditionKind::kNonZero, p.AddConstant(1));
    }
    return Compare(table_, ConditionKind::kNonNegative, size);
  }

  ConditionId Zero(Polynomial p) {
    const Truth truth = algebra_.IsEqual(p.Intern(table_), SmallSize(0));
    if (truth != Truth::kUnknown) return Known(truth);
    if (!p.ok()) return {};
    p.Divide(p.Content());
    if (--steps_left_ < 0) return Equation(ConditionKind::kZero, p);

    if (const SizeId atom = p.CommonAtom(); p.constant() == 0 && IsProperFactor(p, atom)) {
      return algebra_.Or(Zero({table_, atom}), Zero(p.SplitBy(table_, atom).with));
    }
    const bool is_lone = p.terms().size() == 1;
    if (is_lone || CountDivisions(p) == 0 || MinimumToSplit(p) != nullptr) {
      if (IsAtLeast(algebra_, p, 0)) return NonNegative(p.Negated());
      if (IsAtLeast(algebra_, p.Negated(), 0)) return NonNegative(p);
    }
    if (is_lone && (CountDivisions(p) == 1 || MinimumToSplit(p) != nullptr)) {
      return algebra_.And(NonNegative(p), NonNegative(p.Negated()));
    }
    return Equation(ConditionKind::kZero, p);
  }

 private:
  ConditionId Equation(ConditionKind kind, const Polynomial& p) {
    const bool flip = p.terms().back().coefficient < 0;
    return Compare(table_, kind, (flip ? p.Negated() : p).Intern(table_));
  }

  static bool IsProperFactor(const Polynomial& p, SizeId atom) {
    return atom.valid() && (p.terms().size() > 1 || p.terms()[0].monomial != atom);
  }

  bool IsNaturalFactor(const Polynomial& p, SizeId atom) const {
    return IsProperFactor(p, atom) && IsAtLeast(algebra_, {table_, atom}, 0);
  }

  const Term* MinimumToSplit(const Polynomial& p) const {
    const Term* heaviest = nullptr;
    int count = 0;
    for (const Term& term : p.terms()) {
      if (table_[term.monomial].kind != SizeNode::Kind::kMin) continue;
      heaviest = &term;
      ++count;
    }
    return count <= kMaxSplitMinima ? heaviest : nullptr;
  }

  int64_t CountDivisions(const Polynomial& p) const {
    return absl::c_count_if(
        p.terms(), [&](Term term) { return ConstantDivisorOf(table_, term.monomial) != 0; });
  }

  // q + x // c >= 0 is c*q + x >= 0. Not ok() if the division has another coefficient.
  Polynomial WithoutDivision(const Polynomial& p) const {
    for (const Term& term : p.terms()) {
      const int64_t divisor = ConstantDivisorOf(table_, term.monomial);
      if (divisor == 0 || std::abs(term.coefficient) != 1) continue;
      Polynomial cleared = p;
      cleared.Remove(term.monomial).Scale(divisor);
      cleared.Add(table_[term.monomial].operands[0], term.coefficient);
      if (term.coefficient < 0) cleared.AddConstant(divisor - 1);
      return cleared;
    }
    return {table_, SizeId{}};
  }

  const Algebra& algebra_;
  SizeTable& table_;
  int steps_left_ = 40;
};

// Merges two bounds on one formula into `kept`. Returns false if they are not such a pair or do
// not merge.
bool MergeBounds(SizeTable& table, ConditionKind junction, ConditionId& kept, ConditionId other) {
  const ConditionNode& a = table[kept];
  const ConditionNode& b = table[other];
  if (!a.size.valid() || !b.size.valid()) return false;
  const bool is_and = junction == ConditionKind::kAnd;
  if (a.kind != ConditionKind::kNonNegative || b.kind != ConditionKind::kNonNegative) {
    if (a.size != b.size || a.kind == ConditionKind::kNonNegative ||
        b.kind == ConditionKind::kNonNegative) {
      return false;
    }
    kept = is_and ? kNever : kAlways;
    return true;
  }
  const Polynomial left(table, a.size);
  if (const Polynomial gap = Polynomial(left).Add(b.size, -1); gap.ok() && gap.IsConstant()) {
    if ((gap.constant() > 0) == is_and) kept = other;
    return true;
  }
  const Polynomial width = Polynomial(left).Add(b.size);
  if (!width.ok() || !width.IsConstant()) return false;
  if (is_and ? width.constant() < 0 : width.constant() >= -1) {
    kept = is_and ? kNever : kAlways;
    return true;
  }
  if (width.constant() != (is_and ? 0 : -2)) return false;
  Polynomial point = left;
  point.AddConstant(is_and ? 0 : 1);
  if (point.terms().back().coefficient < 0) point.Scale(-1);
  if (!point.Intern(table).valid()) return false;
  kept =
      Compare(table, is_and ? ConditionKind::kZero : ConditionKind::kNonZero, point.Intern(table));
  return true;
}

ConditionId Join(SizeTable& table, ConditionKind junction, std::span<const ConditionId> parts) {
  const ConditionId decisive = junction == ConditionKind::kAnd ? kNever : kAlways;
  if (absl::c_linear_search(parts, decisive)) return decisive;
  ConditionList flat;
  for (const ConditionId part : parts) {
    if (!part.valid()) return {};
    const ConditionNode& node = table[part];
    if (node.kind != junction) flat.push_back(part);
    if (node.kind == junction) flat.insert(flat.end(), node.parts.begin(), node.parts.end());
  }
  const auto before = [&](ConditionId a, ConditionId b) { return table.Before(a, b); };
  absl::c_sort(flat, before);

  ConditionList kept;
  uint32_t weight = 0;
  for (const ConditionId part : flat) {
    // `a or (a and b)` is `a`.
    const auto absorbs = [&](ConditionId& other) {
      return other == part || absl::c_linear_search(table[part].parts, other) ||
             MergeBounds(table, junction, other, part);
    };
    if (std::any_of(kept.begin(), kept.end(), absorbs)) continue;
    kept.push_back(part);
    weight += table[part].weight;
    if (weight > kFormulasPerCondition * table.limits().formula) return {};
  }
  if (absl::c_linear_search(kept, decisive)) return decisive;
  if (kept.empty()) return junction == ConditionKind::kAnd ? kAlways : kNever;
  absl::c_sort(kept, before);
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
  return kept.size() == 1 ? kept[0] : table.InternCondition({.kind = junction, .parts = kept});
}

// Three-valued `and` or `or`.
template <typename Judge>
Truth JudgeParts(const ConditionNode& node, const Judge& judge) {
  const Truth decisive = node.kind == ConditionKind::kAnd ? Truth::kNo : Truth::kYes;
  Truth result = node.kind == ConditionKind::kAnd ? Truth::kYes : Truth::kNo;
  for (const ConditionId part : node.parts) {
    const Truth truth = judge(part);
    if (truth == decisive) return truth;
    if (truth == Truth::kUnknown) result = truth;
  }
  return result;
}

}  // namespace

ConditionId Algebra::Equal(SizeId a, SizeId b) const {
  if (!a.valid() || !b.valid()) return {};
  if (a == b) return kAlways;
  if (table_->AsConstant(a) && table_->AsConstant(b)) return kNever;
  return Memoized(fact_set_, Query::kEqual, a.index, b.index,
                  [&] { return Normalizer(*this).Zero(Polynomial(*table_, a).Add(b, -1)); });
}

ConditionId Algebra::LessEqual(SizeId a, SizeId b) const {
  if (table_->AsConstant(a) && table_->AsConstant(b)) return Known(IsLessEqual(a, b));
  return Memoized(fact_set_, Query::kLessEqual, a.index, b.index,
                  [&] { return Normalizer(*this).NonNegative(Polynomial(*table_, b).Add(a, -1)); });
}

ConditionId Algebra::Not(ConditionId condition) const {
  if (!condition.valid()) return {};
  if (condition == kAlways || condition == kNever) return condition == kNever ? kAlways : kNever;
  const ConditionNode& node = (*table_)[condition];
  switch (node.kind) {
    case ConditionKind::kNonNegative:
      return Compare(*table_, ConditionKind::kNonNegative, Sub(SmallSize(-1), node.size));
    case ConditionKind::kZero:
      return Compare(*table_, ConditionKind::kNonZero, node.size);
    case ConditionKind::kNonZero:
      return Compare(*table_, ConditionKind::kZero, node.size);
    default:
      ConditionList parts;
      for (const ConditionId part : node.parts) parts.push_back(Not(part));
      return node.kind == ConditionKind::kAnd ? Or(parts) : And(parts);
  }
}

ConditionId Algebra::And(std::span<const ConditionId> parts) const {
  return Join(*table_, ConditionKind::kAnd, parts);
}

ConditionId Algebra::Or(std::span<const ConditionId> parts) const {
  const ConditionId result = Join(*table_, ConditionKind::kOr, parts);
  return facts_ != nullptr && result.valid() && facts_->Covers(*table_, result) ? kAlways : result;
}

ConditionId Algebra::And(ConditionId a, ConditionId b) const {
  return Memoized(table_->fact_set(), Query::kAnd, a.index, b.index, [&] { return And({{a, b}}); });
}

ConditionId Algebra::Or(ConditionId a, ConditionId b) const {
  return Memoized(fact_set_, Query::kOr, a.index, b.index, [&] { return Or({{a, b}}); });
}

Truth Algebra::Decide(ConditionId condition) const {
  if (!condition.valid()) return Truth::kUnknown;
  const ConditionNode& node = (*table_)[condition];
  switch (node.kind) {
    case ConditionKind::kNonNegative:
      return IsLessEqual(SmallSize(0), node.size);
    case ConditionKind::kZero:
      return IsEqual(node.size, SmallSize(0));
    case ConditionKind::kNonZero: {
      const Truth zero = IsEqual(node.size, SmallSize(0));
      if (zero == Truth::kUnknown) return zero;
      return zero == Truth::kYes ? Truth::kNo : Truth::kYes;
    }
    default:
      if (facts_ != nullptr && facts_->Covers(*table_, condition)) return Truth::kYes;
      return JudgeParts(node, [&](ConditionId part) { return Decide(part); });
  }
}

ConditionId Algebra::ReplaceSizes(ConditionId condition, Replacer replace) const {
  if (!condition.valid()) return {};
  const ConditionNode& node = (*table_)[condition];
  if (node.size.valid()) {
    const SizeId size = replace(node.size);
    if (size == node.size && (facts_ == nullptr || !facts_->MayConcern(*table_, size)))
      return condition;
    if (node.kind == ConditionKind::kNonNegative) return LessEqual(SmallSize(0), size);
    return node.kind == ConditionKind::kZero ? Equal(size, SmallSize(0))
                                             : NotEqual(size, SmallSize(0));
  }
  ConditionList parts;
  for (const ConditionId part : node.parts) parts.push_back(ReplaceSizes(part, replace));
  return node.kind == ConditionKind::kAnd ? And(parts) : Or(parts);
}

ConditionId Algebra::Substitute(ConditionId condition, Replacer replace) const {
  return ReplaceSizes(condition, [&](SizeId size) { return Substitute(size, replace); });
}

Truth Algebra::Evaluate(ConditionId condition, Valuation value_of) const {
  if (!condition.valid()) return Truth::kUnknown;
  const ConditionNode& node = (*table_)[condition];
  if (!node.size.valid()) {
    return JudgeParts(node, [&](ConditionId part) { return Evaluate(part, value_of); });
  }
  const std::optional<int64_t> value = Evaluate(node.size, value_of);
  if (!value) return Truth::kUnknown;
  const bool holds = node.kind == ConditionKind::kNonNegative
                         ? *value >= 0
                         : (*value == 0) == (node.kind == ConditionKind::kZero);
  return holds ? Truth::kYes : Truth::kNo;
}

}  // namespace anfer::analysis
