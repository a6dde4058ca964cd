#pragma once

// Most questions about sizes have no answer, and a failing proof costs far more than one that
// succeeds. So formulas are first evaluated at a few fixed points, where a counterexample usually
// turns up. Samples only ever call a search off; no answer rests on them.

#include <cstdint>
#include <span>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/polynomial.h"
#include "analysis/symbolic/sample_values.h"

namespace anfer::analysis {

SamplePoints PointsWhere(const SizeTable& table, ConditionId condition);

// Whether the conditions and the algebra's facts all hold at some point.
bool HasWitness(const Algebra& algebra, std::span<const ConditionId> conditions);

// The least and the greatest value at the points where the facts hold. The lower end is above the
// upper if there is no such point.
Interval SampledRange(const Algebra& algebra, const Polynomial& polynomial);

// Whether the comparison with 0 holds at one point where the facts do, and fails at another.
bool IsSeenBothWays(const Algebra& algebra, ConditionNode::Kind kind, const Polynomial& polynomial);

}  // namespace anfer::analysis
