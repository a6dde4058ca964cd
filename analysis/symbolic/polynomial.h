#pragma once

#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "analysis/symbolic/size_table.h"

namespace anfer::analysis {

using SizeList = absl::InlinedVector<SizeId, 6>;

// A sum being worked on, before it is interned.
//
// Invariant: terms are in the table's order, with distinct monomials and coefficients that are
// neither 0 nor INT64_MIN. An overflow or an invalid operand clears ok() for good.
class Polynomial {
 public:
  Polynomial(const SizeTable& table, SizeId size);
  explicit Polynomial(const SizeTable& table) : table_(&table) {}

  bool ok() const { return ok_; }
  int64_t constant() const { return constant_; }
  const absl::InlinedVector<Term, 6>& terms() const { return terms_; }
  bool IsConstant() const { return terms_.empty(); }
  bool IsZero() const { return ok_ && terms_.empty() && constant_ == 0; }
  int64_t CoefficientOf(SizeId monomial) const;
  // The greatest common divisor of the coefficients, without the constant; 0 if there are none.
  int64_t Content() const;

  Polynomial& AddConstant(int64_t value);
  Polynomial& AddTerm(Term term);
  Polynomial& Add(const Polynomial& other, int64_t factor = 1);
  Polynomial& Add(SizeId size, int64_t factor = 1);
  Polynomial& Scale(int64_t factor);
  // By a positive divisor of Content(). The constant is rounded down.
  Polynomial& Divide(int64_t divisor);
  Polynomial& Remove(SizeId monomial) { return AddTerm({-CoefficientOf(monomial), monomial}); }
  Polynomial& SetConstant(int64_t value);

  Polynomial Negated() const;
  Polynomial Times(SizeTable& table, const Polynomial& other) const;

  // This polynomial as `with * atom + without`.
  struct Split;
  Split SplitBy(SizeTable& table, SizeId atom) const;
  // An atom that divides every term, the constant aside; or the invalid id.
  SizeId CommonAtom() const;

  // Invalid if not ok() or too heavy.
  SizeId Intern(SizeTable& table) const;

 private:
  void AddSum(int64_t constant, std::span<const Term> terms, int64_t factor);
  int64_t CheckedProduct(int64_t a, int64_t b);

  const SizeTable* table_;
  absl::InlinedVector<Term, 6> terms_;
  int64_t constant_ = 0;
  bool ok_ = true;
};

struct Polynomial::Split {
  Polynomial with;
  Polynomial without;
};

// The atoms whose product a monomial is, in order.
SizeList FactorsOf(const SizeTable& table, SizeId monomial);
// The monomial of these atoms, or the constant 1 for none.
SizeId ProductOf(SizeTable& table, SizeList atoms);
// The divisor of an atom that divides by a constant, or 0.
int64_t ConstantDivisorOf(const SizeTable& table, SizeId monomial);
// The operation on canonical operands, or the invalid id if that is too heavy.
SizeId InternAtom(SizeTable& table, SizeNode::Kind kind, std::span<const SizeId> operands);

}  // namespace anfer::analysis
