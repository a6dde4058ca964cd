// Bounds a polynomial by eliminating one atom at a time, as Fourier and Motzkin eliminate
// variables: an atom whose multiplier has a known sign gives way to a formula that bounds it.

#include "analysis/symbolic/prover.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/memoized.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;
constexpr int64_t kNoLower = Interval::kNoLower;

class Prover {
 public:
  // Whether a bound that falls short of the goal is of use.
  enum class Wanted : uint8_t { kGoal, kBest };

  Prover(const Algebra& algebra, Wanted wanted)
      : algebra_(algebra), table_(algebra.table()), wanted_(wanted) {}

  int64_t Lower(const Polynomial& p, int64_t goal) {
    if (!p.ok()) return kNoLower;
    int64_t best = RoughBounds(algebra_, p).lower;
    if (best >= goal || p.IsConstant() || steps_left_ <= 0) return best;
    const int64_t reachable = SampledRange(algebra_, p).lower;
    if (reachable <= best || (reachable < goal && wanted_ == Wanted::kGoal)) return best;
    goal = std::min(goal, reachable);
    --steps_left_;
    const auto reaches = [&](int64_t bound) {
      best = std::max(best, bound);
      return best >= goal;
    };
    // Dividing first lets the bound be rounded up.
    if (const int64_t content = p.Content(); content > 1) {
      Polynomial reduced = p;
      reduced.SetConstant(0).Divide(content);
      const int64_t bound =
          Lower(reduced, Saturate(CeilQuotient<Wide>(Wide{goal} - p.constant(), content)));
      if (bound != kNoLower) reaches(Saturate(Wide{bound} * content + p.constant()));
      return best;
    }
    if (reaches(ByFacts(p, goal))) return best;
    const Choice choice = Choose(p);
    for (const SizeId atom : {choice.first, choice.heaviest}) {
      if (atom.valid() && reaches(Eliminate(p, atom, goal))) return best;
    }
    if (choice.factor.valid()) reaches(ByConstantBound(p, choice.factor, goal));
    return best;
  }

 private:
  static constexpr int kMaxSteps = 60;
  static constexpr int kMaxFactDepth = 2;

  struct Choice {
    SizeId heaviest;  // The outermost atom that a formula bounds.
    SizeId first;     // Another to try before it, such as a minimum whose cases must all be split.
    SizeId factor;    // The atom that occurs in most products.
  };

  Choice Choose(const Polynomial& p) const {
    Choice choice;
    SizeList factors;
    for (const Term& term : p.terms()) {
      const SizeList atoms = FactorsOf(table_, term.monomial);
      if (atoms.size() > 1) factors.insert(factors.end(), atoms.begin(), atoms.end());
      for (const SizeId atom : atoms) {
        const SizeNode& node = table_[atom];
        if (node.kind == SizeKind::kSymbol &&
            (!node.symbol->at_most.valid() || term.coefficient > 0)) {
          continue;
        }
        if (!choice.heaviest.valid() || table_.Before(choice.heaviest, atom)) {
          choice.heaviest = atom;
        }
        if (node.kind == SizeKind::kMin && term.coefficient > 0) choice.first = atom;
      }
    }
    if (table_.Mentions(choice.heaviest, choice.first)) choice.first = {};
    // A quotient's constant bound is lost once it is eliminated, so another may have to go first.
    for (const Term& term : p.terms()) {
      if (!choice.first.valid() && algebra_.facts() != nullptr &&
          ConstantDivisorOf(table_, term.monomial) != 0 &&
          !table_.Mentions(choice.heaviest, term.monomial)) {
        choice.first = term.monomial;
      }
    }
    if (factors.empty() || p.terms().size() == 1) return choice;
    choice.factor = *absl::c_max_element(factors, [&](SizeId a, SizeId b) {
      return absl::c_count(factors, a) < absl::c_count(factors, b);
    });
    return choice;
  }

  // 1 if never negative, -1 if never positive, else 0.
  int SignOf(const Polynomial& p) {
    const Interval rough = RoughBounds(algebra_, p);
    if (rough.lower >= 0) return 1;
    if (rough.upper <= 0) return -1;
    if (Lower(p, 0) >= 0) return 1;
    return Lower(p.Negated(), 0) >= 0 ? -1 : 0;
  }

  // A bound on a polynomial, given a formula that `scale` times the polynomial is never below.
  int64_t Scaled(const Polynomial& below, int64_t scale, int64_t goal) {
    const int64_t bound = Lower(below, Saturate((Wide{goal} - 1) * scale + 1));
    return bound == kNoLower ? kNoLower : CeilQuotient(bound, scale);
  }

  // The bound with `scale` times the atom replaced.
  int64_t Replaced(const Polynomial::Split& split, const Polynomial& replacement, int64_t goal,
                   int64_t scale = 1) {
    return Scaled(split.with.Times(table_, replacement).Add(split.without, scale), scale, goal);
  }

  int64_t Eliminate(const Polynomial& p, SizeId atom, int64_t goal) {
    const SizeNode& node = table_[atom];
    const Polynomial::Split split = p.SplitBy(table_, atom);
    const int sign = SignOf(split.with);
    const auto with = [&](SizeId size) { return Replaced(split, {table_, size}, goal); };

    if (node.kind == SizeKind::kSymbol) return sign < 0 ? with(node.symbol->at_most) : kNoLower;
    if (node.kind == SizeKind::kMin && sign < 0) {
      int64_t best = kNoLower;
      for (const SizeId operand : node.operands) {
        if (best < goal) best = std::max(best, with(operand));
      }
      return best;
    }
    if (node.kind == SizeKind::kMin || node.kind == SizeKind::kBroadcast) {
      int64_t worst = Interval::kNoUpper;
      for (const SizeId operand : node.operands) {
        if (worst == kNoLower || (worst < goal && wanted_ == Wanted::kGoal)) return kNoLower;
        worst = std::min(worst, with(operand));
      }
      return worst;
    }
    if (sign == 0) return kNoLower;
    Polynomial dividend(table_, node.operands[0]);
    if (const int64_t divisor = ConstantDivisorOf(table_, atom); divisor != 0) {
      if (sign > 0) dividend.AddConstant(1 - divisor);
      return Replaced(split, dividend, goal, divisor);
    }
    Polynomial divisor(table_, node.operands[1]);
    if (Lower(divisor, 0) < 0) return kNoLower;
    const bool is_natural = Lower(dividend, 0) >= 0;
    if (sign > 0) return is_natural || node.kind == SizeKind::kMod ? with(SmallSize(0)) : kNoLower;
    const int64_t bound = is_natural ? Replaced(split, dividend, goal) : kNoLower;
    if (node.kind != SizeKind::kMod) return bound;
    return std::max(bound, Replaced(split, divisor.AddConstant(-1), goal));
  }

  int64_t ByConstantBound(const Polynomial& p, SizeId atom, int64_t goal) {
    const Polynomial::Split split = p.SplitBy(table_, atom);
    const int sign = SignOf(split.with);
    if (sign == 0) return kNoLower;
    const Wanted outer = std::exchange(wanted_, Wanted::kBest);
    const int64_t bound = sign > 0 ? Lower({table_, atom}, 1) : RoughBounds(algebra_, atom).upper;
    wanted_ = outer;
    if (bound == kNoLower || bound == Interval::kNoUpper) return kNoLower;
    return Replaced(split, Polynomial(table_).SetConstant(bound), goal);
  }

  // Subtracts a known non-negative formula that cancels the heaviest term they share.
  int64_t ByFacts(const Polynomial& p, int64_t goal) {
    if (algebra_.facts() == nullptr || fact_depth_ == kMaxFactDepth) return kNoLower;
    ++fact_depth_;
    int64_t best = kNoLower;
    for (const SizeId inequality : algebra_.facts()->inequalities()) {
      if (best >= goal) break;
      const Polynomial fact(table_, inequality);
      for (size_t at = fact.terms().size(); at-- > 0;) {
        const Term term = fact.terms()[at];
        const int64_t own = p.CoefficientOf(term.monomial);
        if (own == 0 || (own > 0) != (term.coefficient > 0)) continue;
        const int64_t scale = std::abs(term.coefficient);
        Polynomial rest = p;
        best = std::max(best, Scaled(rest.Scale(scale).Add(fact, -std::abs(own)), scale, goal));
        break;
      }
    }
    --fact_depth_;
    return best;
  }

  const Algebra& algebra_;
  SizeTable& table_;
  Wanted wanted_;
  int steps_left_ = kMaxSteps;
  int fact_depth_ = 0;
};

}  // namespace

// Interval arithmetic loses nothing on a sum of unrelated symbols.
bool IsRoughExact(const Algebra& algebra, const Polynomial& p) {
  if (algebra.facts() != nullptr && !algebra.facts()->inequalities().empty()) return p.IsConstant();
  return absl::c_all_of(p.terms(), [&](Term term) {
    const Symbol* symbol = algebra.table().AsSymbol(term.monomial);
    return symbol != nullptr && !symbol->at_most.valid();
  });
}

int64_t LowerBound(const Algebra& algebra, const Polynomial& polynomial, int64_t goal) {
  const int64_t rough = RoughBounds(algebra, polynomial).lower;
  if (rough >= goal || IsRoughExact(algebra, polynomial)) return rough;
  return Prover(algebra, Prover::Wanted::kBest).Lower(polynomial, goal);
}

bool IsAtLeast(const Algebra& algebra, const Polynomial& polynomial, int64_t bound) {
  if (RoughBounds(algebra, polynomial).lower >= bound) return true;
  return !IsRoughExact(algebra, polynomial) && SampledRange(algebra, polynomial).lower >= bound &&
         ProveAtLeast(algebra, polynomial, bound);
}

bool ProveAtLeast(const Algebra& algebra, const Polynomial& polynomial, int64_t bound) {
  const auto prove = [&] {
    return Prover(algebra, Prover::Wanted::kGoal).Lower(polynomial, bound) >= bound;
  };
  const SizeId size =
      algebra.fact_set() == FactSetId::kUnsettled ? SizeId{} : polynomial.Intern(algebra.table());
  if (!size.valid()) return prove();
  return Memoized(algebra.fact_set(), Query::kIsAtLeast, size.index, algebra.Constant(bound).index,
                  prove);
}

Interval RoughBounds(const Algebra& algebra, SizeId size) {
  const SizeTable& table = algebra.table();
  if (!SizeTable::IsStored(size)) return table.BoundsOf(size);
  const SizeNode& node = table[size];
  const Facts* facts = algebra.facts();
  if (facts == nullptr || !facts->MayBound(node)) return node.bounds;
  const Interval own =
      BoundsFromParts(node, [&](SizeId part) { return RoughBounds(algebra, part); });
  return node.kind == SizeKind::kSum ? own : Intersection(own, facts->BoundsOf(size));
}

Interval RoughBounds(const Algebra& algebra, const Polynomial& polynomial) {
  if (!polynomial.ok()) return {};
  Interval sum = Exactly(polynomial.constant());
  for (const Term& term : polynomial.terms()) {
    sum = sum + Scaled(RoughBounds(algebra, term.monomial), term.coefficient);
  }
  return sum;
}

}  // namespace anfer::analysis
