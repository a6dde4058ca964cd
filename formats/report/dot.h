#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace anfer::formats::report {

// Applications of one graph that are drawn in one box.
struct NodeGroup {
  std::string label;
  std::vector<ir::NodeId> nodes;
};

// The nodes within `depth` steps before or after those of this name. Without a name, all nodes.
struct Focus {
  std::string_view name;
  uint32_t depth = 0;
};

// A drawing in Graphviz's language. `describe` gives a node's last line, such as its shape.
// Constants are written into the nodes that use them. Throws ir::InputError if no value or node has
// the focus's name.
std::string ToDot(const ir::Module& module, const std::function<std::string(ir::NodeId)>& describe,
                  Focus focus, std::span<const NodeGroup> groups = {});

}  // namespace anfer::formats::report
