#pragma once

// Which axes of an operator's operands become which axes of its results, in einsum's notation with
// compound axes:
//
//   MatMul    (b, m, k), (b, k, n) -> (b, m, n)    k is reduced
//   Reshape   (b, s, (h d))        -> ((b s), h, d)
//   Softmax   (b, s, d)            -> (b, s, d)    d is mixed
//
// Each letter is a *factor*. A map holds in every successful run in which no tensor is empty.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/rules/rule.h"

namespace anfer::analysis {

// anfer/axis_map.h says what each member promises.
struct AxisMap {
  enum class Role : uint8_t { kParallel, kReduced, kMixed };
  struct Factor {
    SizeId size;  // Invalid if it is not known.
    Role role;
    bool broadcasts = false;
    bool is_fixed = false;
  };
  using Axis = std::vector<uint32_t>;
  using Axes = std::vector<Axis>;

  std::vector<Factor> factors;
  std::vector<Axes> operands;  // An omitted one has no axes.
  std::vector<Axes> results;
  std::vector<uint32_t> shape_operands = {};
  bool is_elementwise = false;
};

// Nothing if the operator has no map, or if a rank or an axis that the map needs is not known.
// `result` is what the operator's shape rule gave for these operands.
std::optional<AxisMap> AxisMapOf(const ir::Primitive& primitive, std::span<const ValueId> operands,
                                 ValueId result, const RuleEnvironment& environment);

}  // namespace anfer::analysis
