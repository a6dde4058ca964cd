#pragma once

#include <optional>
#include <span>

#include "analysis/rules/rule.h"
#include "anfer/operator.h"

namespace anfer::detail {

// What the custom rule for this operator gives, or nothing if there is none.
std::optional<analysis::RuleOutcome> ApplyCustomRule(const Rules& rules,
                                                     const ir::Primitive& primitive,
                                                     std::span<const analysis::ValueId> operands,
                                                     const analysis::RuleEnvironment& environment);

}  // namespace anfer::detail
