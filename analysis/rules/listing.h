#pragma once

#include "analysis/domain/value_table.h"
#include "analysis/rules/signature.h"
#include "ir/primitive.h"

namespace anfer::analysis {

// Whether the signature names each of the operator's attributes.
bool NamesEveryAttribute(const Signature& signature, const ir::Primitive& primitive);

// Whether anfer knows what the operator means: it has a rule at its version, and each attribute has
// a listed name and, if it chooses a mode, a listed value. Any other has no kernel and no rewrite.
bool IsListed(const ir::Primitive& primitive);

// The newest ai.onnx operator set that has been compared with ir::kNewestOpset.
inline constexpr int kNewestComparedOpset = 29;

// Whether an operator of a newer ai.onnx set than ir::kNewestOpset is known to mean what it did
// then.
bool IsUnchangedInNewerOpset(const ir::Primitive& primitive);

// Whether the first type of an operator of ai.onnx, such as Identity, takes in this value at the
// opset. Unknown where the value's type is.
Truth TakesValue(std::string_view name, int opset, const ValueTable& values, ValueId value);

}  // namespace anfer::analysis
