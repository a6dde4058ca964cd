#pragma once

// What a program costs, as formulas of its inputs' sizes.

#include <cstdint>
#include <string>
#include <vector>

#include "anfer/export.h"
#include "anfer/result.h"
#include "anfer/type.h"

namespace anfer {

// The figures of all nodes of one operator, or of the whole program.
struct CostRow {
  std::string name;  // As Operator::name, or "total".
  int64_t nodes = 0;
  int64_t parameters = 0;  // Elements of weights. One that several nodes use counts at the first.
  Size multiply_adds = 0;  // Of matrix products, convolutions, attention and recurrent layers.
  Size peak_bytes = 0;     // The most that is live during any of these nodes, without the weights.
};

struct Cost {
  // Work or memory that is missing from the figures.
  struct Uncounted {
    std::string node;
    std::string what;  // For people.
  };

  std::vector<CostRow> operators;  // In order of name.
  CostRow total;
  std::vector<Uncounted> uncounted;
};

// Throws Error if a count or a formula is too large to hold.
ANFER_API Cost CostOf(const Result& result);
// As `anfer cost --json` prints it.
ANFER_API std::string ToJson(const Cost& cost);

}  // namespace anfer
