#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "analysis/symbolic/size_id.h"
#include "analysis/symbolic/size_table.h"

namespace anfer::analysis {

class Facts;

// Arithmetic and reasoning on formulas, under a set of facts. Immutable, thread-safe and cheap to
// copy.
//
// A result equals the exact integer result wherever the facts hold and that result is defined: no
// divisor is 0, and the operands of a broadcast are sizes that do broadcast. It is invalid if an
// operand is, if a coefficient overflows, or if it would weigh more than Limits::formula.
class Algebra {
 public:
  // The symbol's replacement; the symbol itself to keep it.
  using Replacer = absl::FunctionRef<SizeId(SizeId symbol)>;
  using Valuation = absl::FunctionRef<std::optional<int64_t>(SizeId symbol)>;

  explicit Algebra(SizeTable& table, std::span<const ConditionId> facts = {});
  // This algebra with more facts.
  Algebra With(std::span<const ConditionId> facts) const;
  Algebra With(ConditionId fact) const { return With({&fact, 1}); }

  SizeTable& table() const { return *table_; }
  // Null if there are none.
  const Facts* facts() const { return facts_.get(); }
  // What answers are remembered under.
  FactSetId fact_set() const { return fact_set_; }
  // Whether the facts were found to contradict each other.
  bool IsContradictory() const;

  SizeId Constant(int64_t value) const { return table_->Constant(value); }
  SizeId Add(SizeId a, SizeId b) const;
  SizeId Sub(SizeId a, SizeId b) const;
  SizeId Neg(SizeId a) const { return Sub(SmallSize(0), a); }
  SizeId Mul(SizeId a, SizeId b) const;
  // As Python's // and %.
  SizeId FloorDiv(SizeId a, SizeId b) const;
  SizeId Mod(SizeId a, SizeId b) const;
  SizeId Min(SizeId a, SizeId b) const;
  SizeId Max(SizeId a, SizeId b) const;
  SizeId Min(std::span<const SizeId> sizes) const;
  SizeId Max(std::span<const SizeId> sizes) const;
  // Whichever of two sizes is not 1. Invalid for two numbers that do not broadcast.
  SizeId Broadcast(SizeId a, SizeId b) const;
  // 1 where the condition holds and 0 elsewhere.
  SizeId Indicator(ConditionId condition) const;
  SizeId Select(ConditionId condition, SizeId then, SizeId otherwise) const;

  Interval Bounds(SizeId size) const;
  Truth IsEqual(SizeId a, SizeId b) const;
  Truth IsLessEqual(SizeId a, SizeId b) const;
  Truth IsLess(SizeId a, SizeId b) const;

  // What the facts decide comes back as kAlways or kNever.
  ConditionId Equal(SizeId a, SizeId b) const;
  ConditionId NotEqual(SizeId a, SizeId b) const { return Not(Equal(a, b)); }
  ConditionId LessEqual(SizeId a, SizeId b) const;
  ConditionId Less(SizeId a, SizeId b) const { return Not(LessEqual(b, a)); }
  ConditionId Not(ConditionId condition) const;
  ConditionId And(std::span<const ConditionId> parts) const;
  ConditionId Or(std::span<const ConditionId> parts) const;
  ConditionId And(ConditionId a, ConditionId b) const;
  ConditionId Or(ConditionId a, ConditionId b) const;
  Truth Decide(ConditionId condition) const;

  // Replaces all symbols at once and normalises again.
  SizeId Substitute(SizeId size, Replacer replace) const;
  ConditionId Substitute(ConditionId condition, Replacer replace) const;
  // As Substitute, for the outermost atoms of any kind.
  SizeId ReplaceAtoms(SizeId size, Replacer replace) const;
  // The atom's operation on its operands' replacements.
  SizeId ReplaceOperands(SizeId atom, Replacer replace) const;
  // The condition with each formula that it compares with 0 replaced.
  ConditionId ReplaceSizes(ConditionId condition, Replacer replace) const;
  // Rewrites by the facts, so that what they make equal looks equal.
  SizeId Simplify(SizeId size) const;
  ConditionId Simplify(ConditionId condition) const;

  // Nothing, or kUnknown, if a symbol has no value, the result is not defined or it overflows.
  std::optional<int64_t> Evaluate(SizeId size, Valuation value_of) const;
  Truth Evaluate(ConditionId condition, Valuation value_of) const;

 private:
  friend class Facts;

  SizeId Rewritten(SizeId size) const;

  SizeTable* table_;
  FactSetId fact_set_;
  std::shared_ptr<const Facts> facts_;
};

}  // namespace anfer::analysis
