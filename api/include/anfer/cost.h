#pragma once

// What a program costs, as formulas of its inputs' sizes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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

struct CostCase;

struct Cost {
  // Work or memory that is missing from the figures.
  struct Uncounted {
    std::string node;
    std::string what;  // For people.
  };

  // Of a model that takes caches and gives them back longer.
  struct Decoder {
    Size cache_bytes_per_token;
    Size multiply_adds_per_token;  // Of a run that adds one token.
  };

  std::vector<CostRow> operators;  // In order of name.
  CostRow total;
  std::vector<Uncounted> uncounted;
  int64_t weight_bytes = 0;  // Of all constant tensors, as they are stored.
  std::optional<Decoder> decoder = {};
  std::vector<CostCase> cases;  // One for each of Result::cases.
};

struct CostCase {
  std::string condition;
  Cost cost;
};

// The largest value of a size at which a model fits into some memory.
struct Fit {
  std::string name;
  int64_t value = 0;
  int64_t bytes = 0;  // The weights and the peak at that value.
};

// Throws Error if a count or a formula is too large to hold.
ANFER_API Cost CostOf(const Result& result);
// For the one size that the peak depends on. The value meets the requirements. Throws Error if the
// peak depends on more sizes or on none, or if no value fits.
ANFER_API Fit LargestFit(const Result& result, const Cost& cost, int64_t bytes);
// Reads "4096", "500MB" or "1.5 GiB". Throws Error for anything else.
ANFER_API int64_t ParseBytes(std::string_view text);

// As `anfer cost --json` prints it.
ANFER_API std::string ToJson(const Cost& cost);
ANFER_API std::string ToJson(const Cost& cost, const Fit& fit);
// For people. Unless it is `verbose`, it leaves out long formulas and folds idle operators.
ANFER_API std::string ToSummary(const Cost& cost, bool verbose = false);

}  // namespace anfer
