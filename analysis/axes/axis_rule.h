#pragma once

// What the tables of axis maps share.

#include <numeric>
#include <span>
#include <vector>

#include "analysis/axes/axis_linker.h"
#include "ir/op_table.h"

namespace anfer::analysis {

struct AxisRule {
  ir::OpVersions op;
  void (*map)(OpContext& op, AxisLinker& axes);
};

// The operators of which little more is stated than that they take their samples one by one.
std::span<const AxisRule> SampleAxisRules();

inline AxisList Below(int count) {
  AxisList numbers(std::max(count, 0));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Gives up unless the operand is one number, or is left out.
inline void RequireSingle(OpContext& op, int input) {
  if (op.Has(input) && !op.In(input).count().Is(1)) OpContext::GiveUp();
}

}  // namespace anfer::analysis
