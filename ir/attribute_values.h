#pragma once

// Whether the registry knows what an operator's attributes mean. Attributes whose names start with
// an underscore are notes that tools keep, and always pass.

#include "ir/registry.h"
#include "ir/signature.h"

namespace anfer::ir {

bool NamesEveryAttribute(const Signature& signature, const Primitive& primitive);

// `letter` is a type as Signature::attributes spells it.
bool HasType(const AttributeValue& value, char letter);
// See Primitive::attributes_fit.
bool AttributesFit(const Signature& signature, const Primitive& primitive);
// Whether each attribute that chooses a mode has a value that the row, or a convention of ONNX,
// lists.
bool ListsEveryValue(const OpRow& row, const Primitive& primitive);

}  // namespace anfer::ir
