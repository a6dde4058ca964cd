#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/onnx/tensors.h"
#include "ir/module.h"

namespace anfer::formats::onnx {

// The attributes of a node, or those with which a function is called.
struct Attributes {
  std::vector<ir::Attribute> values;
  // GraphProtos by name, which are no part of a primitive.
  std::vector<std::pair<std::string_view, std::string_view>> graphs;

  const ir::AttributeValue* Find(std::string_view name) const;
  // Its data() is null if there is none.
  std::string_view FindGraph(std::string_view name) const;
};

// Decodes AttributeProtos. A reference takes its value from `bound`, and is dropped if that has
// none. Tensors may be deferred.
Attributes ReadAttributes(std::span<const std::string_view> messages, const Attributes& bound,
                          Tensors& tensors, ir::Module& module);

// The tensor that a Constant node with these attributes gives.
ir::TensorLiteral ConstantValue(const Attributes& attributes, ir::Module& module);

}  // namespace anfer::formats::onnx
