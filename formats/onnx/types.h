#pragma once

#include <string>
#include <string_view>

#include "ir/type.h"

namespace anfer::formats::onnx {

// Decodes a TypeProto. Empty, "?" and negative sizes are unknown, and so are opaque types.
ir::Type DecodeType(std::string_view bytes);

// Whether a TypeProto can say this. Runtimes refuse a tensor type that has no element type.
bool CanEncode(const ir::Type& type);

// Encodes a type for which CanEncode holds. What the TypeProto `old` says beyond a type, such as
// denotations, is kept wherever the two have the same structure.
std::string EncodeType(const ir::Type& type, std::string_view old = {});
// A TensorShapeProto.Dimension.
std::string EncodeDim(const ir::Dim& dim);

}  // namespace anfer::formats::onnx
