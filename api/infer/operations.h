#pragma once

#include <vector>

#include "analysis/result/inference.h"
#include "anfer/result.h"

namespace anfer::detail {

// Result::Operations, with the node that each comes from.
struct OperationList {
  std::vector<Operation> operations;
  std::vector<ir::NodeId> nodes;
};

OperationList ListOperations(const analysis::Inference& inference);

}  // namespace anfer::detail
