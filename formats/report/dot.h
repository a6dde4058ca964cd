#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ir/module.h"

namespace anfer::formats::report {

// Applications of one graph that are drawn in one box.
struct NodeGroup {
  std::string label;
  std::vector<ir::NodeId> nodes;
};

// A drawing of every graph in Graphviz's language. `describe` gives a node's second line, such as
// its shape. Constants are written into the nodes that use them.
std::string ToDot(const ir::Module& module, const std::function<std::string(ir::NodeId)>& describe,
                  std::span<const NodeGroup> groups = {});

}  // namespace anfer::formats::report
