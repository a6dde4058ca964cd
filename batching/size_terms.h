#pragma once

// A freed size as a product whose order is known, and the reading of a frozen Reshape in such
// terms.

#include <cstdint>
#include <optional>
#include <vector>

#include "anfer/symbolic_size.h"

namespace anfer::batching {

// A number, or else the size of some tensor's axis divided by one.
struct SizeTerm {
  friend bool operator==(const SizeTerm&, const SizeTerm&) = default;

  SymbolicSize whole;
  int64_t value = 1;  // In the frozen model.
  int64_t divisor = 1;
};

// From major to minor. The order tells height*width from width*height where both are equal.
using SizeTerms = std::vector<SizeTerm>;

SymbolicSize ProductOf(const SizeTerms& terms);

// One axis of a Reshape's result in the frozen model.
struct FrozenAxis {
  int64_t value;
  bool is_computed;  // The target has no number for it.
};

// Cuts the terms of all the operand's axes into those of the result's. Nothing if a cut falls
// inside a freed size in a way that has no reading, or two.
std::optional<std::vector<SizeTerms>> CutInto(const SizeTerms& terms,
                                              const std::vector<FrozenAxis>& axes);

}  // namespace anfer::batching
