#include "formats/onnx/module_paths.h"

#include <protozero/exception.hpp>

#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"

namespace anfer::formats::onnx {
namespace {

constexpr Key kNodeMetadata = Bytes(9);

// Reads "['', 'encoder', 'encoder.layer.0', 'linear_3']". The last name is that of the operation.
std::vector<std::string> PathIn(std::string_view list) {
  std::vector<std::string> path;
  std::string outer;
  for (size_t open = list.find('\''); open != std::string_view::npos;) {
    const size_t close = list.find('\'', open + 1);
    if (close == std::string_view::npos) break;
    const std::string_view name = list.substr(open + 1, close - open - 1);
    open = list.find('\'', close + 1);
    if (name.empty() || open == std::string_view::npos) continue;
    path.emplace_back(name.substr(name.starts_with(outer) ? outer.size() : 0));
    outer = std::string(name) + ".";
  }
  return path;
}

}  // namespace

ir::HashMap<std::string_view, std::vector<std::string>> ModulePaths(const Model& model) {
  ir::HashMap<std::string_view, std::vector<std::string>> paths;
  NodeMessage wiring;
  const auto add = [&](std::string_view node) {
    ForEachBytes(node, kNodeMetadata, [&](std::string_view entry) {
      if (FindBytes(entry, entry_key::kKey) != "pkg.torch.onnx.name_scopes") return;
      wiring.Parse(node);
      paths[wiring.label] = PathIn(FindBytes(entry, entry_key::kValue));
    });
  };
  try {
    for (const GraphLayout& layout : model.layouts) {
      if (layout.kind != GraphLayout::Kind::kFunction)
        ForEachBytes(layout.message, graph_key::kNode, add);
    }
  } catch (const protozero::exception&) {
    // The reader skips metadata, so a model with damaged ones has been accepted.
    return {};
  }
  return paths;
}

}  // namespace anfer::formats::onnx
