#pragma once

#include <utility>
#include <vector>

#include "analysis/result/inference.h"
#include "anfer/result.h"

namespace anfer::detail {

// A graph in one context, or with null in all.
using ListedScope = std::pair<ir::GraphId, const analysis::Summary*>;

// Result::Operations, with the node that each comes from.
struct OperationList {
  std::vector<Operation> operations;
  std::vector<ir::NodeId> nodes;
  std::vector<ListedScope> scopes;
};

struct ListOptions {
  // A function has a scope for each context in which plain calls run it.
  bool splits_calls = false;
  // Recursive functions and the making of tuples are listed too. Bodies may then form cycles.
  bool is_complete = false;
};

OperationList ListOperations(const analysis::Inference& inference, const ListOptions& options = {});

// Of the list's operator at this position. Unknown if they cannot be counted.
Size MultiplyAddsOf(const analysis::Inference& inference, const OperationList& list, size_t at);

}  // namespace anfer::detail
