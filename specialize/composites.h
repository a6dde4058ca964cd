#pragma once

// A composite is an operator whose meaning depends on its operands' types, as NumPy's `a + b` does.
// A front end spells it out, for the types that the engine has found, in operators that have rules.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/engine/options.h"
#include "ir/hash_tables.h"
#include "specialize/typed_module.h"

namespace anfer::specialize {

// Straight-line code that is typed as it is written.
class Expansion {
 public:
  // A value of the code. The operands are the first.
  using Handle = uint32_t;

  // Ends an expansion: the composite must fail.
  struct Refusal {
    analysis::RuleProblem problem;
  };

  Expansion(std::span<const ValueId> operands, const analysis::RuleEnvironment& environment);

  size_t operand_count() const { return operand_count_; }
  analysis::Domain domain() const { return {environment_.values, environment_.algebra, true}; }
  ValueId ValueOf(Handle handle) const { return steps_.at(handle).value; }

  // Of a value that is a literal.
  Handle Literal(ValueId value);
  Handle Tensor(const ir::TensorLiteral& tensor);
  Handle Tuple(std::span<const Handle> items);
  // Of a tuple, or of a list whose items are known one by one.
  Handle Item(Handle sequence, size_t index);
  // Throws Refusal if the operator must fail.
  Handle Apply(ir::Primitive primitive, std::span<const Handle> operands);
  // The same run-time value, described otherwise.
  Handle Retyped(Handle handle, ValueId value);
  // A value to look at, of which no code is made. Nothing made from it may reach the result.
  Handle Phantom(ValueId value);

 private:
  friend class Composites;

  struct Step {
    enum class Kind : uint8_t { kOperand, kLiteral, kTensor, kApply, kAlias };
    Kind kind;
    ValueId value;
    ir::Primitive primitive;
    std::vector<Handle> operands;
    bool may_fail = false;
    bool is_phantom = false;
    std::string bytes;  // Of a tensor.
  };

  Handle Add(Step step);
  analysis::RuleOutcome Outcome(Handle result) const;

  const analysis::RuleEnvironment& environment_;
  size_t operand_count_;
  std::vector<Step> steps_;
  analysis::FreshSizes fresh_;
  std::vector<analysis::ConditionId> requirements_;
};

// The composites of one program, in one generation. Not thread-safe.
class Composites {
 public:
  // Gives the result. It must depend on the primitive and the operands alone, and on no function's
  // identity other than to refuse.
  using Expander = std::function<Expansion::Handle(const ir::Primitive&, Expansion&)>;

  // Composites are the operators of `domain`. Without `keeps_sizes` they see no size that is local
  // to a context: code needs only ranks, and most applications then share an expansion.
  Composites(std::string domain, Expander expander, bool keeps_sizes)
      : domain_(std::move(domain)), expander_(std::move(expander)), keeps_sizes_(keeps_sizes) {}

  // For Options::find_custom_rule. This object must outlive the analysis.
  analysis::CustomRule RuleFor(const ir::Primitive& primitive);
  // The pass that puts each composite's code in its place, in a specialized program.
  bool Expand(TypedModule& program);

 private:
  struct Code {
    std::vector<Expansion::Step> steps;
    Expansion::Handle result = 0;
    analysis::RuleOutcome outcome;
  };
  using Key = std::pair<const ir::Primitive*, std::vector<ValueId>>;

  const Code& CodeFor(const ir::Primitive& primitive, std::span<const ValueId> operands,
                      const analysis::RuleEnvironment& environment);
  static ir::NodeId Emit(TypedModule& program, const Code& code, ir::NodeId composite,
                         std::vector<ir::NodeId>& body);

  std::string domain_;
  Expander expander_;
  bool keeps_sizes_;
  ir::HashMap<Key, std::unique_ptr<const Code>> codes_;
};

}  // namespace anfer::specialize
