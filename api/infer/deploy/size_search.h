#pragma once

// Finds sizes that meet conditions, by halving ranges and pruning them with interval arithmetic.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/symbolic/algebra.h"
#include "anfer/export.h"
#include "ir/hash_tables.h"

namespace anfer::detail {

using analysis::ConditionId;
using analysis::SizeId;

// No search goes beyond it.
inline constexpr int64_t kLargestSought = int64_t{1} << 40;

// A symbol takes its target if it can, or else the next value above, or else the next below.
struct Wish {
  SizeId symbol;
  analysis::Interval range;
  int64_t target = 0;
};

using Point = ir::HashMap<SizeId, int64_t>;

struct Sought {
  std::optional<Point> point;  // Every condition has been evaluated there, and holds.
  bool gave_up = false;        // Otherwise no point means that there is none.
};

// Earlier wishes win. There must be one for each symbol in the conditions.
Sought FindPoint(const analysis::Algebra& algebra, std::span<const ConditionId> conditions,
                 std::span<const Wish> wishes, int64_t max_steps);
// For wide ranges: it looks among small values first, and gives up early.
ANFER_API std::optional<Point> FindSmallPoint(const analysis::Algebra& algebra,
                                              std::span<const ConditionId> conditions,
                                              std::span<const Wish> wishes);

// The conditions as they read within the wishes' ranges, with each conjunction taken apart.
std::vector<ConditionId> WithinRanges(const analysis::Algebra& algebra,
                                      std::span<const ConditionId> conditions,
                                      std::span<const Wish> wishes);

ANFER_API std::optional<int64_t> ValueAt(const analysis::Algebra& algebra, SizeId size,
                                         const Point& point);
bool HoldsAt(const analysis::Algebra& algebra, ConditionId condition, const Point& point);

}  // namespace anfer::detail
