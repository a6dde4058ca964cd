#pragma once

// The conditions that boolean scalars stand for. The formula of a flag says the same, but a
// condition cannot always be found again in it.

#include <absl/functional/function_ref.h>

#include <span>

#include "analysis/domain/renaming.h"
#include "ir/op_id.h"

namespace anfer::analysis {

// From the flag's own formula. Invalid if it has none.
ConditionId ConditionOfFlag(const Domain& domain, ValueId flag);

// Of the result of an operator, from its operands if it is a comparison or a logical one.
// `of_operand` gives the condition of an operand that is a flag.
ConditionId ConditionOfResult(const Domain& domain, ir::OpId id, std::span<const ValueId> operands,
                              ValueId result, absl::FunctionRef<ConditionId(size_t)> of_operand);

}  // namespace anfer::analysis
