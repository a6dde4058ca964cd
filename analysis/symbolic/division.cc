// The canonical forms of // and %.

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/memoized.h"
#include "analysis/symbolic/polynomial.h"
#include "analysis/symbolic/prover.h"
#include "analysis/symbolic/samples.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;

SizeId DivideByConstant(const Algebra& algebra, Polynomial dividend, int64_t divisor);

// Takes whole multiples of the divisor out, so that coefficients end in (-divisor/2, divisor/2]
// and the constant in [0, divisor). Returns their quotient.
Polynomial TakeMultiples(const SizeTable& table, Polynomial& dividend, int64_t divisor) {
  Polynomial whole(table);
  for (const Term& term : dividend.terms()) {
    const bool rounds_up = FloorRemainder(term.coefficient, divisor) > divisor / 2;
    whole.AddTerm({FloorQuotient(term.coefficient, divisor) + (rounds_up ? 1 : 0), term.monomial});
  }
  const int64_t constant = dividend.constant();
  dividend.Add(whole, -divisor).SetConstant(FloorRemainder(constant, divisor));
  whole.SetConstant(FloorQuotient(constant, divisor));
  return whole;
}

// Division is monotone, so it moves inside a lone minimum.
std::optional<SizeId> DivideMinimum(const Algebra& algebra, const Polynomial& dividend,
                                    int64_t divisor) {
  const SizeTable& table = algebra.table();
  const auto is_minimum = [&](Term term) { return table[term.monomial].kind == SizeKind::kMin; };
  if (absl::c_count_if(dividend.terms(), is_minimum) != 1) return std::nullopt;
  const Term term = *absl::c_find_if(dividend.terms(), is_minimum);
  if (term.coefficient % divisor == 0) return std::nullopt;
  SizeList quotients;
  for (const SizeId operand : table[term.monomial].operands) {
    Polynomial branch = dividend;
    branch.Remove(term.monomial).Add(operand, term.coefficient);
    quotients.push_back(DivideByConstant(algebra, branch, divisor));
  }
  return term.coefficient > 0 ? algebra.Min(quotients) : algebra.Max(quotients);
}

// (p + q // c) // d is (c*p + q) // (c*d), and -(q // c) is (c - 1 - q) // c.
std::optional<SizeId> MergeDivisions(const Algebra& algebra, const Polynomial& dividend,
                                     int64_t divisor) {
  const SizeTable& table = algebra.table();
  for (size_t at = dividend.terms().size(); at-- > 0;) {
    const Term term = dividend.terms()[at];
    const int64_t inner = ConstantDivisorOf(table, term.monomial);
    if (inner == 0 || std::abs(term.coefficient) != 1) continue;
    Polynomial merged = dividend;
    merged.Remove(term.monomial).Scale(inner);
    merged.Add(table[term.monomial].operands[0], term.coefficient);
    if (term.coefficient < 0) merged.AddConstant(inner - 1);
    if (merged.ok() && FitsInt64(Wide{inner} * divisor)) {
      return DivideByConstant(algebra, merged, inner * divisor);
    }
  }
  return std::nullopt;
}

std::optional<int64_t> ConstantQuotient(Interval dividend, int64_t divisor) {
  if (!HasLower(dividend) || !HasUpper(dividend)) return std::nullopt;
  const int64_t quotient = FloorQuotient(dividend.lower, divisor);
  if (quotient != FloorQuotient(dividend.upper, divisor)) return std::nullopt;
  return quotient;
}

// The heaviest term whose sign is its own: half the divisor equals its negative.
bool LeadsNegative(const Polynomial& dividend, int64_t divisor) {
  for (size_t at = dividend.terms().size(); at-- > 0;) {
    const int64_t coefficient = dividend.terms()[at].coefficient;
    if (Wide{coefficient} * 2 != divisor) return coefficient < 0;
  }
  return false;
}

SizeId DivideByConstant(const Algebra& algebra, Polynomial dividend, int64_t divisor) {
  SizeTable& table = algebra.table();
  if (!dividend.ok()) return {};
  const int64_t common = std::gcd(dividend.Content(), divisor);
  dividend.Divide(common);
  divisor /= common;
  if (divisor == 1) return dividend.Intern(table);
  if (const auto quotient = ConstantQuotient(RoughBounds(algebra, dividend), divisor)) {
    return table.Constant(*quotient);
  }
  if (const std::optional<SizeId> inside = DivideMinimum(algebra, dividend, divisor)) {
    return *inside;
  }

  Polynomial whole = TakeMultiples(table, dividend, divisor);
  if (const std::optional<SizeId> merged = MergeDivisions(algebra, dividend, divisor)) {
    return whole.Add(*merged).Intern(table);
  }
  int64_t sign = 1;
  if (LeadsNegative(dividend, divisor)) {
    sign = -1;
    dividend.Scale(-1).AddConstant(divisor - 1);
    whole.Add(TakeMultiples(table, dividend, divisor), -1);
  }
  const SizeId rest = dividend.Intern(table);
  const Interval seen = SampledRange(algebra, dividend);
  if (seen.lower > seen.upper || ConstantQuotient(seen, divisor)) {
    if (const auto quotient = ConstantQuotient(algebra.Bounds(rest), divisor)) {
      return whole.Add(table.Constant(*quotient), sign).Intern(table);
    }
  }
  const SizeId atom = InternAtom(table, SizeKind::kFloorDiv, {{rest, table.Constant(divisor)}});
  return whole.Add(atom, sign).Intern(table);
}

// The graded lexicographic order, which multiplication preserves.
bool IsLowerMonomial(const SizeTable& table, SizeId a, SizeId b) {
  const SizeList left = FactorsOf(table, a);
  const SizeList right = FactorsOf(table, b);
  if (left.size() != right.size()) return left.size() < right.size();
  return std::lexicographical_compare(left.rbegin(), left.rend(), right.rbegin(), right.rend(),
                                      [&](SizeId x, SizeId y) { return table.Before(x, y); });
}

SizeId MonomialQuotient(SizeTable& table, SizeId dividend, SizeId divisor) {
  SizeList atoms = FactorsOf(table, dividend);
  for (const SizeId atom : FactorsOf(table, divisor)) {
    const auto* found = absl::c_find(atoms, atom);
    if (found == atoms.end()) return {};
    atoms.erase(found);
  }
  return ProductOf(table, std::move(atoms));
}

struct LongDivision {
  Polynomial quotient;
  Polynomial remainder;
};

LongDivision DivideLong(SizeTable& table, const Polynomial& dividend, const Polynomial& divisor) {
  constexpr int kMaxSteps = 64;
  const auto lower = [&](Term a, Term b) { return IsLowerMonomial(table, a.monomial, b.monomial); };
  const Term lead = *absl::c_max_element(divisor.terms(), lower);
  LongDivision result = {Polynomial(table), dividend};
  for (int step = 0; step < kMaxSteps; ++step) {
    std::optional<Term> next;
    for (const Term& term : result.remainder.terms()) {
      if (term.coefficient % lead.coefficient != 0 || (next && lower(term, *next))) continue;
      if (MonomialQuotient(table, term.monomial, lead.monomial).valid()) next = term;
    }
    if (!next) break;
    Polynomial part(table, MonomialQuotient(table, next->monomial, lead.monomial));
    part.Scale(next->coefficient / lead.coefficient);
    result.quotient.Add(part);
    result.remainder.Add(part.Times(table, divisor), -1);
  }
  return result;
}

// The greatest common divisor of all coefficients and the constant.
int64_t WholeContent(const Polynomial& p) {
  return p.constant() == INT64_MIN ? 1 : std::gcd(p.Content(), p.constant());
}

// a / b in lowest terms: a is common*(whole*divisor + dividend) and b is common*divisor.
struct Fraction {
  SizeId common;
  SizeId whole;
  SizeId dividend;
  SizeId divisor;
};

Fraction Reduce(const Algebra& algebra, SizeId a, SizeId b) {
  SizeTable& table = algebra.table();
  Polynomial dividend(table, a);
  Polynomial divisor(table, b);

  const int64_t content = WholeContent(divisor);
  Polynomial primitive = divisor;
  primitive.Divide(content);
  if (const LongDivision exact = DivideLong(table, dividend, primitive); exact.remainder.IsZero()) {
    return {primitive.Intern(table), SmallSize(0), exact.quotient.Intern(table),
            table.Constant(content)};
  }

  const int64_t shared = std::gcd(content, WholeContent(dividend));
  dividend.Divide(shared);
  divisor.Divide(shared);
  SizeId common = table.Constant(shared);
  for (const SizeId atom : FactorsOf(table, divisor.terms()[0].monomial)) {
    const Polynomial::Split above = dividend.SplitBy(table, atom);
    const Polynomial::Split below = divisor.SplitBy(table, atom);
    if (!above.without.IsZero() || !below.without.IsZero()) continue;
    dividend = above.with;
    divisor = below.with;
    common = algebra.Mul(common, atom);
  }
  Fraction result = {common, SmallSize(0), dividend.Intern(table), divisor.Intern(table)};
  if (divisor.IsConstant()) return result;
  const LongDivision division = DivideLong(table, dividend, divisor);
  const SizeId remainder = division.remainder.Intern(table);
  if (remainder.valid() && table.WeightOf(remainder) < table.WeightOf(result.dividend)) {
    result.whole = division.quotient.Intern(table);
    result.dividend = remainder;
  }
  return result;
}

bool IsProper(const Algebra& algebra, const Fraction& fraction) {
  return algebra.IsLessEqual(SmallSize(0), fraction.dividend) == Truth::kYes &&
         algebra.IsLess(fraction.dividend, fraction.divisor) == Truth::kYes;
}

SizeId Quotient(const Algebra& algebra, SizeId a, SizeId b) {
  SizeTable& table = algebra.table();
  if (const std::optional<int64_t> divisor = table.AsConstant(b)) {
    if (*divisor > 0) return DivideByConstant(algebra, {table, a}, *divisor);
    return algebra.FloorDiv(algebra.Neg(a), algebra.Neg(b));
  }
  const Fraction fraction = Reduce(algebra, a, b);
  if (table.AsConstant(fraction.divisor))
    return algebra.FloorDiv(fraction.dividend, fraction.divisor);
  if (IsProper(algebra, fraction)) return fraction.whole;
  return algebra.Add(fraction.whole, InternAtom(table, SizeKind::kFloorDiv,
                                                {{fraction.dividend, fraction.divisor}}));
}

SizeId Remainder(const Algebra& algebra, SizeId a, SizeId b) {
  SizeTable& table = algebra.table();
  if (table.AsConstant(b)) return algebra.Sub(a, algebra.Mul(b, algebra.FloorDiv(a, b)));
  const Fraction fraction = Reduce(algebra, a, b);
  if (table.AsConstant(fraction.divisor)) {
    return algebra.Mul(fraction.common, algebra.Mod(fraction.dividend, fraction.divisor));
  }
  if (IsProper(algebra, fraction)) return algebra.Mul(fraction.common, fraction.dividend);
  return algebra.Mul(fraction.common,
                     InternAtom(table, SizeKind::kMod, {{fraction.dividend, fraction.divisor}}));
}

}  // namespace

SizeId Algebra::FloorDiv(SizeId a, SizeId b) const {
  if (!a.valid() || !b.valid() || b == SmallSize(0)) return {};
  if (b == SmallSize(1)) return a;
  return Memoized(fact_set_, Query::kFloorDiv, a.index, b.index,
                  [&] { return Quotient(*this, a, b); });
}

SizeId Algebra::Mod(SizeId a, SizeId b) const {
  if (!a.valid() || !b.valid()) return {};
  return Memoized(fact_set_, Query::kMod, a.index, b.index, [&] { return Remainder(*this, a, b); });
}

}  // namespace anfer::analysis
