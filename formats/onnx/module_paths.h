#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/reader.h"
#include "ir/hash_tables.h"

namespace anfer::formats::onnx {

// The submodules that PyTorch's exporter has noted in each node's metadata, from the outermost on,
// such as {"encoder", "layer.0"}. The keys are the nodes' labels, and view the model's bytes.
ir::HashMap<std::string_view, std::vector<std::string>> ModulePaths(const Model& model);

}  // namespace anfer::formats::onnx
