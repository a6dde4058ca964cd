#pragma once

// Where sizes come from.

#include <string>
#include <vector>

#include "analysis/engine/analysis.h"

namespace anfer::analysis {

class Inference;

// Whether the size is one of the value's dims or known elements.
bool Holds(const ValueTable& values, ValueId value, SizeId size);

// The node of a summary's graph that first has a size which `node` holds.
ir::NodeId OriginOfSize(const Analysis& analysis, const Summary& summary, ir::NodeId node,
                        SizeId size);

// For people: the value of a node, and for each size that is no number the nodes at which it
// changed, back to the inputs or to where it became unknown.
std::string Explain(const Inference& inference, ir::NodeId node);

}  // namespace anfer::analysis
