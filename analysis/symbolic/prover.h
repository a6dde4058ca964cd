#pragma once

#include <cstdint>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/polynomial.h"

namespace anfer::analysis {

// A constant that the polynomial is never below, or Interval::kNoLower. The search stops once it
// reaches `goal`, and takes a bounded number of steps.
int64_t LowerBound(const Algebra& algebra, const Polynomial& polynomial, int64_t goal);

bool IsAtLeast(const Algebra& algebra, const Polynomial& polynomial, int64_t bound);

// By interval arithmetic alone, with the facts' bounds.
Interval RoughBounds(const Algebra& algebra, SizeId size);
Interval RoughBounds(const Algebra& algebra, const Polynomial& polynomial);

}  // namespace anfer::analysis
