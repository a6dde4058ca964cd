#pragma once

#include "ir/module.h"

namespace anfer::optimizer {

// Whether the graph is `scope`, or is nested in it at any depth.
inline bool IsWithin(const ir::Module& module, ir::GraphId graph, ir::GraphId scope) {
  while (graph.valid() && graph != scope) graph = module[graph].parent;
  return graph.valid();
}

}  // namespace anfer::optimizer
