#pragma once

// Which axes of an operator's operands become which axes of its results. docs/registry.md gives the
// notation, in which each letter is a *factor*:
//
//   MatMul    bmk,bkn->bmn +k
//   Reshape   bs(hd),r->(bs)hd ~r
//   Softmax   bsd->bsd ~d
//
// A map holds in every successful run in which no tensor is empty. An operator that has one is
// pure.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "anfer/export.h"
#include "anfer/symbolic_size.h"

namespace anfer {

struct ANFER_API AxisMap {
  enum class Role : int {
    // The operator does the same at each index of the factor, however many there are, and reads no
    // other index. So to permute or cut the operands along it does the same to the results.
    kParallel,
    // No result has the factor, and the order of its indices matters only to rounding.
    kReduced,
    // Nothing is stated.
    kMixed,
  };
  struct Factor {
    SymbolicSize size;
    Role role = Role::kMixed;
    // Any operand that has the factor may have the size 1 in its place.
    bool broadcasts = false;
    // An attribute states its size, as `group` does in Conv.
    bool is_fixed = false;
  };
  // Positions in `factors`, from major to minor. The axis's size is the product of theirs, or else
  // it is 1 in some run, and the operand is broadcast there. An axis of size 1 may have none.
  using Axis = std::vector<uint32_t>;
  using Axes = std::vector<Axis>;

  bool IsShapeOperand(size_t operand) const;
  // In the notation above. Factors after the 52nd are spelled "?".
  std::string ToString() const;

  std::vector<Factor> factors;
  std::vector<Axes> operands;  // One that is left out has no axes.
  std::vector<Axes> results;
  // The operands that only help to state the results' types and shapes, such as Reshape's second.
  // They must change when the size of a factor does.
  std::vector<uint32_t> shape_operands;
  // Each element of the result comes from one of each other operand, and these broadcast against
  // each other as in NumPy, at any rank.
  bool is_elementwise = false;
};

}  // namespace anfer
