#pragma once

// Operators of your own as code of other operators, for Rules::AddDecomposition.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/error.h"
#include "anfer/operator.h"
#include "anfer/type_view.h"

namespace anfer {

// One application of a decomposed operator. The decomposition writes straight-line code into it,
// and each value is typed as it is made. It and its values are valid only during that call.
//
// A member that cannot do what it is asked throws Error. The operator then fails with that error,
// even if the decomposition catches it.
class ANFER_API DecompositionCall {
 public:
  virtual ~DecompositionCall() = default;
  virtual const Operator& op() const = 0;
  // An operand that is left out before the last one is `none`.
  virtual size_t size() const = 0;
  virtual LocalValue operand(size_t index) = 0;
  virtual TypeView TypeOf(LocalValue value) = 0;

  virtual LocalValue None() = 0;
  virtual LocalValue Bool(bool value) = 0;
  virtual LocalValue Int(int64_t value) = 0;
  virtual LocalValue Float(double value) = 0;
  virtual LocalValue String(std::string_view text) = 0;
  // Copies the elements.
  virtual LocalValue Constant(const TensorView& tensor) = 0;

  // Applies an operator that has a rule or a decomposition. Several outputs are a tuple. It stays
  // in the code if the result needs it, or if it may fail.
  virtual LocalValue Apply(const Operator& op, const std::vector<LocalValue>& operands) = 0;
  virtual LocalValue Tuple(const std::vector<LocalValue>& items) = 0;
  // Of a tuple, or of a list whose items are known one by one.
  virtual LocalValue Item(LocalValue sequence, size_t index) = 0;

  // The same scalar or tensor under another tag. Analysis keeps values of different tags apart.
  virtual LocalValue Tagged(LocalValue value, uint32_t tag) = 0;
  // The same value with its numbers forgotten, so that a loop over it needs fewer contexts.
  virtual LocalValue Broadened(LocalValue value) = 0;
  // Has the type TypeOf(holder).item(0), and is never computed. Use it to try operators on the
  // items of an open list or an optional. Nothing that is made from it may reach the result.
  virtual LocalValue Example(LocalValue holder) = 0;

  // Says that the operator fails on all operands of these types. Throws Error.
  [[noreturn]] virtual void Refuse(std::string code, std::string message) = 0;
};

}  // namespace anfer
