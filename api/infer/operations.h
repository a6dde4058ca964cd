#pragma once

#include <vector>

#include "analysis/result/inference.h"
#include "anfer/result.h"

namespace anfer::detail {

// Result::Operations, with the node that each comes from.
struct OperationList {
  std::vector<Operation> operations;
  std::vector<ir::NodeId> nodes;
  std::vector<const analysis::Summary*> contexts;  // Null for all of the node's graph.
};

// With `splits_calls`, a function has a scope for each context in which plain calls run it.
OperationList ListOperations(const analysis::Inference& inference, bool splits_calls = false);

}  // namespace anfer::detail
