// Sums, products, substitution and evaluation. The rest of Algebra is in division.cc, extremum.cc,
// comparison.cc, condition.cc and facts.cc.

#include "analysis/symbolic/algebra.h"

#include <algorithm>

#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/memoized.h"
#include "analysis/symbolic/polynomial.h"
#include "platform/compiler.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;

std::optional<Wide> Combine(SizeKind kind, Wide a, Wide b) {
  switch (kind) {
    case SizeKind::kProduct:
      return a * b;
    case SizeKind::kFloorDiv:
      return b == 0 ? std::nullopt : std::optional(FloorQuotient(a, b));
    case SizeKind::kMod:
      return b == 0 ? std::nullopt : std::optional(FloorRemainder(a, b));
    case SizeKind::kMin:
      return std::min(a, b);
    default:
      if (a < 0 || b < 0 || (a != b && a != 1 && b != 1)) return std::nullopt;
      return a == 1 ? b : a;
  }
}

bool FactsMayChange(const Algebra& algebra, SizeId atom) {
  const SizeTable& table = algebra.table();
  if (algebra.facts() == nullptr || !algebra.facts()->MayConcern(table, atom)) return false;
  if (ConstantDivisorOf(table, atom) == 0) return true;
  // Such a quotient can only turn into a number.
  const Interval seen = SampledRange(algebra, {table, atom});
  return seen.lower >= seen.upper;
}

}  // namespace

SizeId Algebra::Add(SizeId a, SizeId b) const {
  if (a == SmallSize(0)) return b;
  if (b == SmallSize(0)) return a;
  return Polynomial(*table_, a).Add(b).Intern(*table_);
}

SizeId Algebra::Sub(SizeId a, SizeId b) const {
  if (b == SmallSize(0)) return a;
  return Polynomial(*table_, a).Add(b, -1).Intern(*table_);
}

SizeId Algebra::Mul(SizeId a, SizeId b) const {
  if (a == SmallSize(1)) return b;
  if (b == SmallSize(1)) return a;
  if (IsSmallSize(a) && IsSmallSize(b)) {
    return Constant(table_->AsConstant(a).value_or(0) * table_->AsConstant(b).value_or(0));
  }
  return Memoized(table_->fact_set(), Query::kMul, a.index, b.index, [&] {
    return Polynomial(*table_, a).Times(*table_, {*table_, b}).Intern(*table_);
  });
}

SizeId Algebra::ReplaceAtoms(SizeId size, Replacer replace) const {
  if (!SizeTable::IsStored(size)) return size;
  const SizeNode& node = (*table_)[size];
  if (node.kind == SizeKind::kProduct) {
    SizeList factors;
    for (const SizeId atom : node.operands) factors.push_back(replace(atom));
    if (std::equal(factors.begin(), factors.end(), node.operands.begin())) return size;
    SizeId product = SmallSize(1);
    for (const SizeId factor : factors) product = Mul(product, factor);
    return product;
  }
  if (node.kind != SizeKind::kSum) return replace(size);
  SizeList parts;
  for (const Term& term : node.terms) parts.push_back(ReplaceAtoms(term.monomial, replace));
  const auto is_kept = [](SizeId part, const Term& term) { return part == term.monomial; };
  if (std::equal(parts.begin(), parts.end(), node.terms.begin(), is_kept)) return size;
  Polynomial sum(*table_);
  sum.SetConstant(node.constant);
  for (size_t at = 0; at < parts.size(); ++at) sum.Add(parts[at], node.terms[at].coefficient);
  return sum.Intern(*table_);
}

SizeId Algebra::ReplaceOperands(SizeId atom, Replacer replace) const {
  const SizeNode& node = (*table_)[atom];
  if (node.kind == SizeKind::kSymbol) return atom;
  SizeList operands;
  for (const SizeId operand : node.operands) {
    operands.push_back(replace(operand));
    if (!operands.back().valid()) return {};
  }
  if (std::equal(operands.begin(), operands.end(), node.operands.begin()) &&
      !FactsMayChange(*this, atom)) {
    return atom;
  }
  if (node.kind == SizeKind::kFloorDiv) return FloorDiv(operands[0], operands[1]);
  if (node.kind == SizeKind::kMod) return Mod(operands[0], operands[1]);
  if (node.kind == SizeKind::kMin)
    return operands.size() == 2 ? Min(operands[0], operands[1]) : Min(operands);
  SizeId result = SmallSize(1);
  for (const SizeId operand : operands) result = Broadcast(result, operand);
  return result;
}

SizeId Algebra::Substitute(SizeId size, Replacer replace) const {
  return ReplaceAtoms(size, [&](SizeId atom) {
    if (table_->AsSymbol(atom) != nullptr) return replace(atom);
    return ReplaceOperands(atom, [&](SizeId operand) { return Substitute(operand, replace); });
  });
}

std::optional<int64_t> Algebra::Evaluate(SizeId size, Valuation value_of) const {
  if (!SizeTable::IsStored(size)) return table_->AsConstant(size);
  const SizeNode& node = (*table_)[size];
  if (node.kind == SizeKind::kSymbol) return value_of(size);
  Wide result = node.constant;
  for (const Term& term : node.terms) {
    const std::optional<int64_t> value = Evaluate(term.monomial, value_of);
    if (!value || platform::AddOverflows(result, Wide{term.coefficient} * *value, &result)) {
      return std::nullopt;
    }
  }
  for (size_t at = 0; at < node.operands.size(); ++at) {
    const std::optional<int64_t> value = Evaluate(node.operands[at], value_of);
    if (!value) return std::nullopt;
    const std::optional<Wide> next = at == 0 ? Wide{*value} : Combine(node.kind, result, *value);
    if (!next || !FitsInt64(*next)) return std::nullopt;
    result = *next;
  }
  return FitsInt64(result) ? std::optional(static_cast<int64_t>(result)) : std::nullopt;
}

}  // namespace anfer::analysis
