#include "analysis/symbolic/samples.h"

#include <algorithm>
#include <bit>

#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"

namespace anfer::analysis {
namespace {

SamplePoints PointsOf(const Algebra& algebra) {
  return algebra.facts() == nullptr ? kAllSamples : algebra.facts()->witnesses();
}

SamplePoints PointsWhere(ConditionNode::Kind kind, const Samples& samples) {
  SamplePoints points = 0;
  for (int point = 0; point < kSampleCount; ++point) {
    const int64_t value = samples.values[point];
    const bool holds = kind == ConditionNode::Kind::kNonNegative
                           ? value >= 0
                           : (value == 0) == (kind == ConditionNode::Kind::kZero);
    points |= static_cast<SamplePoints>(holds) << point;
  }
  return points & samples.defined;
}

}  // namespace

SamplePoints PointsWhere(const SizeTable& table, ConditionId condition) {
  if (!condition.valid()) return 0;
  const ConditionNode& node = table[condition];
  const bool is_and = node.kind == ConditionNode::Kind::kAnd;
  SamplePoints points = is_and ? kAllSamples : 0;
  for (const ConditionId part : node.parts) {
    const SamplePoints own = PointsWhere(table, part);
    points = is_and ? points & own : points | own;
  }
  return node.size.valid() ? PointsWhere(node.kind, SamplesOf(table, node.size)) : points;
}

bool HasWitness(const Algebra& algebra, std::span<const ConditionId> conditions) {
  SamplePoints points = PointsOf(algebra);
  for (const ConditionId condition : conditions) points &= PointsWhere(algebra.table(), condition);
  return points != 0;
}

Interval SampledRange(const Algebra& algebra, const Polynomial& polynomial) {
  Interval range = {INT64_MAX, INT64_MIN};
  const SamplePoints points = PointsOf(algebra);
  if (points == 0 || !polynomial.ok()) return range;
  const Samples samples = SamplesOfSum(algebra.table(), polynomial.constant(), polynomial.terms());
  for (SamplePoints left = points & samples.defined; left != 0; left &= left - 1) {
    range = Hull(range, Exactly(samples.values[std::countr_zero(left)]));
  }
  return range;
}

bool IsSeenBothWays(const Algebra& algebra, ConditionNode::Kind kind,
                    const Polynomial& polynomial) {
  if (!polynomial.ok()) return false;
  const Samples samples = SamplesOfSum(algebra.table(), polynomial.constant(), polynomial.terms());
  const SamplePoints all = PointsOf(algebra) & samples.defined;
  const SamplePoints holding = all & PointsWhere(kind, samples);
  return holding != 0 && holding != all;
}

}  // namespace anfer::analysis
