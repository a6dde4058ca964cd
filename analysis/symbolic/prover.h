#pragma once

#include <cstdint>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/polynomial.h"

namespace anfer::analysis {

// A constant that the polynomial is never below, or Interval::kNoLower. The search stops once it
// reaches `goal`, and takes a bounded number of steps.
int64_t LowerBound(const Algebra& algebra, const Polynomial& polynomial, int64_t goal);

bool IsAtLeast(const Algebra& algebra, const Polynomial& polynomial, int64_t bound);
// The same for a caller that has already tried the rough bounds and the samples.
bool ProveAtLeast(const Algebra& algebra, const Polynomial& polynomial, int64_t bound);

// Whether no proof can improve on RoughBounds.
bool IsRoughExact(const Algebra& algebra, const Polynomial& polynomial);
// By interval arithmetic alone, with the facts' bounds.
Interval RoughBounds(const Algebra& algebra, SizeId size);
Interval RoughBounds(const Algebra& algebra, const Polynomial& polynomial);

}  // namespace anfer::analysis
