#pragma once

#include <span>
#include <string>
#include <vector>

#include "vm/backend.h"

namespace anfer::vm {

// A cut, which the VM executes, or a segment for the back end.
struct Part {
  std::span<const ir::NodeId> nodes;  // Of the graph's body; one for a cut.
  bool is_segment = false;
  std::string target;
};

// Cuts the graph's body, whose order respects every ordering edge. Selectors, partials, calls that
// are not fused, nodes that take or give functions and whatever the back end lacks are cuts. So is
// a run of nothing but tuple and ordering nodes, which would gain nothing and could hide a tail
// call. With `isolates`, each segment is one node.
std::vector<Part> Partition(const specialize::TypedModule& program, ir::GraphId graph,
                            const Backend& backend, bool isolates = false);

// The operands whose values an application needs. Its others only order.
std::span<const ir::NodeId> ValueOperands(const ir::Module& module, ir::NodeId apply);
// Likewise of some consecutive applications.
std::vector<Part> Partition(const specialize::TypedModule& program,
                            std::span<const ir::NodeId> body, const Backend& backend,
                            bool isolates);

}  // namespace anfer::vm
