#pragma once

// A decomposition defines an operator as straight-line code of other operators. A layer that has no
// entry of its own for the operator runs that code instead, which gives the operator a shape rule,
// a kernel, a derivative and a cost.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "ir/primitive.h"

namespace anfer::ir {

class Decomposer;

// A value inside a decomposition.
struct Expr {
  // Applies an operator to this value and then `more`.
  Expr Op(OpId id, std::initializer_list<Expr> more = {},
          std::vector<Attribute> attributes = {}) const;
  // A number of rank 0 with this value's dtype.
  Expr Like(float number) const;

  Decomposer* code;
  uint32_t handle;
};

inline Expr operator+(Expr a, Expr b) { return a.Op(op::kAdd, {b}); }
inline Expr operator*(Expr a, Expr b) { return a.Op(op::kMul, {b}); }

// Gives a meaning to the code of a decomposition: it may infer it, record it or run it.
class Decomposer {
 public:
  // Identifies a value of the code. The operands are the first.
  using Handle = uint32_t;

  virtual ~Decomposer() = default;

  // False for an operand that is omitted.
  virtual bool Has(size_t operand) const = 0;
  virtual Handle Apply(Primitive primitive, std::span<const Handle> operands) = 0;

  // An operand that must be there.
  Expr operator[](size_t operand);

 private:
  // Throws, to say that the operator must fail.
  virtual void RefuseOperands(const std::string& message) const = 0;
};

// Gives the operator's only result. The code must succeed wherever the operator does.
using Decomposition = Expr (*)(Decomposer& code, const Primitive& primitive);

// Null unless the primitive is listed, has one output, and its row has a decomposition. Like an
// entry of an OpTable, a decomposition holds up to the baseline of its dialect.
Decomposition DecompositionOf(const Primitive& primitive);

}  // namespace anfer::ir
