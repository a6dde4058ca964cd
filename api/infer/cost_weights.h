#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "api/infer/operations.h"

namespace anfer::cost {

// A program's constant tensors. Each counts once, at the first operator that computes with it.
struct Weights {
  std::map<std::string, int64_t> parameters;  // By operator.
  std::map<uint32_t, int64_t> parameters_of;  // By port.
  int64_t bytes = 0;
  std::set<uint32_t> views;              // The ports that only show a weight in another layout.
  std::set<std::string> default_inputs;  // The names of those that the top level uses.
};

Weights CountWeights(const ir::Module& module, const detail::OperationList& list);

}  // namespace anfer::cost
