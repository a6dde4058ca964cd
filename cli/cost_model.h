#pragma once

// What a program costs, worked out from the public API alone.

#include <cstdint>
#include <string>
#include <vector>

#include "anfer/anfer.h"

namespace anfer::cli {

struct CostRow {
  std::string name;
  int64_t nodes = 0;
  int64_t parameters = 0;  // Elements of weights. One that several nodes use counts at the first.
  Size multiply_adds = 0;  // Of matrix products, convolutions, attention and recurrent layers.
  Size peak_bytes = 0;     // The most that is live during any of these nodes, without the weights.
};

struct Cost {
  std::vector<CostRow> operators;  // By name.
  CostRow total;
  // Nodes whose work or memory is missing from the figures, and why.
  std::vector<std::pair<std::string, std::string>> uncounted;
};

Cost CostOf(const Result& result);

// Of one application: 0 for an operator that multiplies no matrices, and unknown if a shape is.
Size MultiplyAdds(const Operation& operation);

Size ElementsOf(const Type& type);

}  // namespace anfer::cli
