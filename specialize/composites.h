#pragma once

// A composite is an operator whose decomposition depends on its operands' types, as NumPy's `a + b`
// does. A front end writes that decomposition for the types that the engine has found.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/engine/options.h"
#include "analysis/rules/expansion.h"
#include "ir/hash_tables.h"
#include "specialize/typed_module.h"

namespace anfer::specialize {

using analysis::Expansion;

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
  // For Options::transfer_composite. A composite's facts are those of its code.
  ValueId Transfer(const ir::Primitive& primitive, std::span<const ValueId> operands,
                   ValueId result, const analysis::RuleEnvironment& environment,
                   const analysis::Transfer& transfer);
  // The pass that puts each composite's code in its place, in a specialized program.
  bool Expand(TypedModule& program);
  // Likewise for operators whose rows have a decomposition, in a program without captures.
  static bool ExpandDecompositions(TypedModule& program,
                                   absl::FunctionRef<bool(const ir::Primitive&)> is_wanted);

 private:
  struct Code {
    std::vector<Expansion::Step> steps;
    Expansion::Handle result = 0;
    analysis::RuleOutcome outcome;
  };
  using Key = std::pair<const ir::Primitive*, std::vector<ValueId>>;

  bool ExpandIf(TypedModule& program, absl::FunctionRef<bool(ir::NodeId)> is_chosen);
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
