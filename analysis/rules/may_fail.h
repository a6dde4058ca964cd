#pragma once

#include <span>

#include "analysis/domain/renaming.h"
#include "analysis/rules/custom_traits.h"
#include "ir/primitive.h"

namespace anfer::analysis {

// Whether the value's kind is known, and for a tensor its dtype and rank too.
bool IsWellKnown(const AbstractValue& value);

// Whether a run can fail at an operator whose rule requires nothing of these operands' sizes. In
// doubt it can: a pass that took it for safe might remove a check.
bool OperatorMayFail(const Domain& domain, const ir::Primitive& primitive,
                     std::span<const ValueId> operands, ValueId result, CustomTraits traits = {});

}  // namespace anfer::analysis
