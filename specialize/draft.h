#pragma once

#include <absl/container/inlined_vector.h>

#include <string>
#include <vector>

#include "specialize/plan.h"

namespace anfer::specialize {

// A specialized graph before it is in a module. Drafts share nothing, so they are made in parallel.
struct Draft {
  struct Operand {
    enum class Kind : uint8_t {
      kStep,      // Of this draft.
      kConstant,  // A node of the source module.
      kLiteral,   // A ValueId.
      kCode,      // Of the plan, or Plan::kDead.
      kBuiltin,
      kPrimitive,
    };
    Kind kind = Kind::kLiteral;
    uint32_t index = analysis::kNone.index;
  };
  using Operands = absl::InlinedVector<Operand, 4>;

  struct Step {
    Operands inputs;  // None for a parameter.
    NodeFacts facts;
    std::string_view name;
    ir::LocationId location;
  };

  std::vector<Step> steps;
  Operand result;
};

// With `folds`, a known value is used as a constant.
Draft DraftOf(const analysis::Analysis& analysis, const Plan& plan, const TypedModule& output,
              const Code& code, bool folds);

}  // namespace anfer::specialize
