#pragma once

#include <span>

#include "analysis/rules/composite.h"

namespace anfer::analysis {

// The work of one application: that of matrix products, convolutions, attention and recurrent
// layers, and 0 for an operator that is listed as having none. Invalid for any other operator, and
// if a size that matters is not known.
// `result` is what the operator's shape rule gave for these operands.
SizeId MultiplyAdds(const ir::Primitive& primitive, std::span<const ValueId> operands,
                    ValueId result, const RuleEnvironment& environment);
// Likewise of a composite: the sum over its steps.
SizeId MultiplyAdds(const Composite& composite, const ir::Primitive& primitive,
                    std::span<const ValueId> operands, const RuleEnvironment& environment);

}  // namespace anfer::analysis
