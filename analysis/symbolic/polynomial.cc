#include "analysis/symbolic/polynomial.h"

#include <algorithm>
#include <numeric>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/interval.h"
#include "platform/compiler.h"

namespace anfer::analysis {
namespace {

using SizeKind = SizeNode::Kind;

// The x of min(x, 1), if that is 0 or 1.
SizeId IndicatedBy(const SizeTable& table, SizeId atom) {
  const SizeNode& node = table[atom];
  if (node.kind != SizeKind::kMin || node.operands.size() != 2 || node.bounds.lower < 0) return {};
  if (node.operands[0] == SmallSize(1)) return node.operands[1];
  return node.operands[1] == SmallSize(1) ? node.operands[0] : SizeId{};
}

}  // namespace

SizeList FactorsOf(const SizeTable& table, SizeId monomial) {
  const SizeNode& node = table[monomial];
  if (node.kind != SizeKind::kProduct) return {monomial};
  return {node.operands.begin(), node.operands.end()};
}

SizeId ProductOf(SizeTable& table, SizeList atoms) {
  absl::c_sort(atoms, [&](SizeId a, SizeId b) { return table.Before(a, b); });
  // min(x, 1) changes nothing beside x or beside itself.
  for (size_t at = atoms.size(); at-- > 1;) {
    const SizeId indicated = IndicatedBy(table, atoms[at]);
    if (!indicated.valid()) continue;
    if (atoms[at - 1] == atoms[at] || absl::c_linear_search(atoms, indicated)) {
      atoms.erase(atoms.begin() + at);
    }
  }
  if (atoms.empty()) return SmallSize(1);
  return atoms.size() == 1 ? atoms[0] : InternAtom(table, SizeKind::kProduct, atoms);
}

int64_t ConstantDivisorOf(const SizeTable& table, SizeId monomial) {
  const SizeNode& node = table[monomial];
  return node.kind == SizeKind::kFloorDiv ? table.AsConstant(node.operands[1]).value_or(0) : 0;
}

SizeId InternAtom(SizeTable& table, SizeKind kind, std::span<const SizeId> operands) {
  uint32_t weight = 1;
  for (const SizeId operand : operands) {
    if (!operand.valid()) return {};
    weight += table.WeightOf(operand);
  }
  if (weight > table.limits().formula) return {};
  return table.Intern({.kind = kind, .operands = operands});
}

Polynomial::Polynomial(const SizeTable& table, SizeId size) : table_(&table), ok_(size.valid()) {
  if (!SizeTable::IsStored(size)) {
    constant_ = table.AsConstant(size).value_or(0);
  } else if (const SizeNode& node = table[size]; node.kind == SizeKind::kSum) {
    constant_ = node.constant;
    for (const Term& term : node.terms) terms_.push_back(term);
  } else {
    terms_.push_back({1, size});
  }
}

int64_t Polynomial::CoefficientOf(SizeId monomial) const {
  for (const Term& term : terms_) {
    if (term.monomial == monomial) return term.coefficient;
  }
  return 0;
}

int64_t Polynomial::Content() const {
  int64_t content = 0;
  for (const Term& term : terms_) {
    if (term.coefficient == 1 || term.coefficient == -1) return 1;
    content = std::gcd(content, term.coefficient);
  }
  return content;
}

int64_t Polynomial::CheckedProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  if (!platform::MultiplyOverflows(a, b, &product)) return product;
  ok_ = false;
  return 0;
}

Polynomial& Polynomial::SetConstant(int64_t value) {
  constant_ = value;
  return *this;
}

Polynomial& Polynomial::AddConstant(int64_t value) {
  if (platform::AddOverflows(constant_, value, &constant_)) ok_ = false;
  return *this;
}

Polynomial& Polynomial::AddTerm(Term term) {
  if (term.coefficient == 0) return *this;
  Term* const first = terms_.data();
  Term* const last = first + terms_.size();
  for (Term* same = first; same != last; ++same) {
    if (same->monomial != term.monomial) continue;
    int64_t sum = 0;
    if (platform::AddOverflows(same->coefficient, term.coefficient, &sum) || sum == INT64_MIN) {
      ok_ = false;
    } else if (sum == 0) {
      std::copy(same + 1, last, same);
      terms_.pop_back();
    } else {
      same->coefficient = sum;
    }
    return *this;
  }
  if (term.coefficient == INT64_MIN) {
    ok_ = false;
    return *this;
  }
  // Terms mostly come in order.
  terms_.push_back(term);
  Term* const front = terms_.data();
  Term* place = front + terms_.size() - 1;
  for (; place != front && table_->Before(term.monomial, place[-1].monomial); --place)
    *place = place[-1];
  *place = term;
  return *this;
}

void Polynomial::AddSum(int64_t constant, std::span<const Term> terms, int64_t factor) {
  const Wide sum = Wide{constant} * factor + constant_;
  ok_ = ok_ && FitsInt64(sum);
  constant_ = Saturate(sum);
  for (const Term& term : terms) AddTerm({CheckedProduct(term.coefficient, factor), term.monomial});
}

Polynomial& Polynomial::Add(const Polynomial& other, int64_t factor) {
  ok_ = ok_ && other.ok_;
  AddSum(other.constant_, other.terms_, factor);
  return *this;
}

Polynomial& Polynomial::Add(SizeId size, int64_t factor) {
  if (!SizeTable::IsStored(size)) {
    ok_ = ok_ && size.valid();
    AddSum(table_->AsConstant(size).value_or(0), {}, factor);
  } else if (const SizeNode& node = (*table_)[size]; node.kind == SizeKind::kSum) {
    AddSum(node.constant, node.terms, factor);
  } else {
    AddTerm({factor, size});
  }
  return *this;
}

Polynomial& Polynomial::Scale(int64_t factor) {
  constant_ = CheckedProduct(constant_, factor);
  for (Term& term : terms_) {
    term.coefficient = CheckedProduct(term.coefficient, factor);
    if (term.coefficient == INT64_MIN) ok_ = false;
  }
  if (factor == 0 || !ok_) terms_.clear();
  return *this;
}

Polynomial& Polynomial::Divide(int64_t divisor) {
  if (divisor == 1) return *this;
  constant_ = FloorQuotient(constant_, divisor);
  for (Term& term : terms_) term.coefficient /= divisor;
  return *this;
}

Polynomial Polynomial::Negated() const {
  Polynomial result = *this;
  result.Scale(-1);
  return result;
}

Polynomial Polynomial::Times(SizeTable& table, const Polynomial& other) const {
  if (IsConstant() && !other.IsConstant()) return other.Times(table, *this);
  Polynomial result = *this;
  result.Scale(other.constant_);
  result.ok_ &= other.ok_ && terms_.size() * other.terms_.size() <= table.limits().formula;
  for (const Term& right : other.terms_) {
    if (!result.ok_) break;
    result.AddTerm({result.CheckedProduct(right.coefficient, constant_), right.monomial});
    const SizeList right_atoms = FactorsOf(table, right.monomial);
    for (const Term& left : terms_) {
      SizeList atoms = FactorsOf(table, left.monomial);
      atoms.insert(atoms.end(), right_atoms.begin(), right_atoms.end());
      result.Add(ProductOf(table, std::move(atoms)),
                 result.CheckedProduct(left.coefficient, right.coefficient));
    }
  }
  return result;
}

Polynomial::Split Polynomial::SplitBy(SizeTable& table, SizeId atom) const {
  Split split = {Polynomial(table), Polynomial(table)};
  split.without.constant_ = constant_;
  split.without.ok_ = ok_;
  for (const Term& term : terms_) {
    if (term.monomial == atom) {
      split.with.AddConstant(term.coefficient);
      continue;
    }
    if (table[term.monomial].kind != SizeKind::kProduct) {
      split.without.terms_.push_back(term);
      continue;
    }
    SizeList atoms = FactorsOf(table, term.monomial);
    if (const auto* found = absl::c_find(atoms, atom); found != atoms.end()) {
      atoms.erase(found);
      split.with.Add(ProductOf(table, std::move(atoms)), term.coefficient);
    } else {
      split.without.terms_.push_back(term);
    }
  }
  return split;
}

SizeId Polynomial::CommonAtom() const {
  if (terms_.empty()) return {};
  for (const SizeId atom : FactorsOf(*table_, terms_[0].monomial)) {
    const auto holds_atom = [&](const Term& term) {
      return absl::c_linear_search(FactorsOf(*table_, term.monomial), atom);
    };
    if (absl::c_all_of(terms_, holds_atom)) return atom;
  }
  return {};
}

SizeId Polynomial::Intern(SizeTable& table) const {
  if (!ok_) return {};
  if (terms_.empty()) return table.Constant(constant_);
  if (constant_ == 0 && terms_.size() == 1 && terms_[0].coefficient == 1) return terms_[0].monomial;
  uint32_t weight = 1;
  for (const Term& term : terms_) weight += table.WeightOf(term.monomial);
  if (weight > table.limits().formula) return {};
  return table.Intern({.constant = constant_, .terms = terms()});
}

}  // namespace anfer::analysis
