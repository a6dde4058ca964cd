#pragma once

#include "optimizer/rewriter.h"

namespace anfer::optimizer {

// Copies the graph in place of the rewriter's root, a call with one argument for each of its
// parameters. Returns what stands for the result.
ir::NodeId InlineCall(Rewriter& rewriter, ir::GraphId id);

}  // namespace anfer::optimizer
