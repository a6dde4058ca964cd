#pragma once

// Chooses the nodes that compute in half precision.

#include <vector>

#include "ranges/dataflow.h"
#include "ranges/samples.h"

namespace anfer::ranges {

struct HalfPlan {
  enum class Form : uint8_t { kAsItIs, kHalf, kEither };

  HalfPlan(const Engine& engine, const Result& result, const HalfOptions& settings,
           const Observations& observations);

  bool IsHalf(size_t vertex) const { return is_half[vertex]; }
  // How an application takes an operand.
  Form FormOf(size_t vertex, size_t operand) const;

  Dataflow flow;
  std::vector<bool> is_half;  // By vertex. A constant is converted for each use that needs it.
  HalfReport report;
};

}  // namespace anfer::ranges
