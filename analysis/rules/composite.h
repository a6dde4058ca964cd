#pragma once

// A composite is an operator whose decomposition depends on its operands' types, as NumPy's `a + b`
// does. A front end writes that decomposition for the types that the engine has found.

#include <functional>
#include <span>
#include <vector>

#include "analysis/rules/expansion.h"

namespace anfer::analysis {

// The code of a composite for one list of operands. A refusal has a problem and no steps.
struct CompositeCode {
  std::vector<Expansion::Step> steps;
  Expansion::Handle result = 0;
  RuleOutcome outcome;
};

struct Composite {
  // False for an operator that is no composite.
  explicit operator bool() const { return expand != nullptr; }

  // The operands as `expand` is to see them.
  ValueList Shown(const Domain& domain, std::span<const ValueId> operands) const;
  CompositeCode CodeFor(const ir::Primitive& primitive, std::span<const ValueId> shown,
                        const Domain& domain) const;

  // Gives the result, or throws Expansion::Refusal. It must be thread-safe, and depend on the
  // primitive and the operands alone.
  std::function<Expansion::Handle(const ir::Primitive&, Expansion&)> expand;
  // Without this it sees no size that is local to a context, and most applications share their
  // code.
  bool keeps_sizes = true;
};

// The decomposition in the operator's row, if it has one.
Composite CompositeOfRow(const ir::Primitive& primitive);

}  // namespace anfer::analysis
