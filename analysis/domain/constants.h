#pragma once

// Between the IR's constants and abstract values.

#include <string>

#include "analysis/domain/value_table.h"
#include "ir/module.h"

namespace anfer::analysis {

// A graph is taken to capture nothing, and a deferred tensor is not read.
ValueId FromConstant(ValueTable& values, const ir::Module& module, const ir::Constant& constant);

// Whether the value is one number, string or tensor that is known in full.
bool IsLiteral(const ValueTable& values, ValueId value);
// The elements of such a tensor or number, laid out as in a constant; the text of such a string.
std::string LiteralBytes(const ValueTable& values, ValueId value);
// The constant node for such a value.
ir::NodeId AddLiteral(const ValueTable& values, ValueId value, ir::Module& module);

}  // namespace anfer::analysis
