#pragma once

#include "analysis/domain/value_table.h"
#include "ir/op_id.h"

namespace anfer::analysis {

// Whether the first type of an operator of ai.onnx, such as Identity, takes in this value at the
// opset. Unknown where the value's type is.
Truth TakesValue(ir::OpId op, int opset, const ValueTable& values, ValueId value);

}  // namespace anfer::analysis
