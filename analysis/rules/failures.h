#pragma once

// Ways to fail that several families of rules share.

#include "analysis/rules/op_context.h"

namespace anfer::analysis {

inline constexpr Failure kDivisionByZero = {"division-by-zero", "division by zero"};
inline constexpr Failure kHeadsDiffer = {"attention", "{} query heads cannot share {} key heads"};
inline constexpr Failure kIndexOutOfRange = {"index-range", "index {} is out of range for size {}"};
inline constexpr Failure kPiecesDiffer = {"split-sizes",
                                          "pieces of {} in all cannot make up size {}"};

}  // namespace anfer::analysis
