#include "analysis/symbolic/samples.h"

#include <algorithm>
#include <array>

#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"

namespace anfer::analysis {
namespace {

using Kind = SizeNode::Kind;

// Larger values count as undefined, so that one more operation cannot overflow.
constexpr int64_t kLargest = int64_t{1} << 61;
constexpr int kMaxLimitDepth = 3;

struct Samples {
  std::array<int64_t, kSampleCount> values;
  SamplePoints defined = kAllSamples;

  void Set(int point, Wide value) {
    const bool fits = value > -kLargest && value < kLargest;
    values[point] = fits ? static_cast<int64_t>(value) : 0;
    if (!fits) defined &= ~(1U << point);
  }
};

Samples Evaluate(const SizeTable& table, SizeId size, int depth);

// Empty, tiny and unrelated sizes, and large ones that are multiples of common strides.
Samples OfSymbol(const SizeTable& table, const SizeNode& node, int depth) {
  const auto bits = [&](int from, int count) {
    return static_cast<int64_t>(node.hash >> from) & ((int64_t{1} << count) - 1);
  };
  Samples samples = {{0, 1, 2, bits(0, 1), 1 + bits(1, 3), bits(4, 4), 8 + bits(8, 6),
                      1 + 40 * bits(14, 1), 100 + bits(15, 10), 64, 1792 * (1 + bits(25, 3)),
                      26880}};
  const Symbol& symbol = *node.symbol;
  Samples limit = samples;
  if (symbol.at_most.valid()) {
    if (depth == kMaxLimitDepth) return {{}, 0};
    limit = Evaluate(table, symbol.at_most, depth + 1);
  }
  samples.defined = limit.defined;
  for (int point = 0; point < kSampleCount; ++point) {
    const int64_t wanted = std::min(samples.values[point], limit.values[point]);
    const bool turns = symbol.bounds.lower < 0 && point % 3 == 2;
    const int64_t value =
        std::min(std::max(turns ? -wanted : wanted, symbol.bounds.lower), symbol.bounds.upper);
    samples.Set(point, symbol.at_most.valid() && value > limit.values[point] ? kLargest : value);
  }
  return samples;
}

Wide Combine(Kind kind, int64_t a, int64_t b) {
  switch (kind) {
    case Kind::kProduct:
      return Wide{a} * b;
    case Kind::kFloorDiv:
      return b == 0 ? kLargest : FloorQuotient(a, b);
    case Kind::kMod:
      return b == 0 ? kLargest : FloorRemainder(a, b);
    case Kind::kMin:
      return std::min(a, b);
    default:
      if (a < 0 || b < 0 || (a != b && a != 1 && b != 1)) return kLargest;
      return a == 1 ? b : a;
  }
}

Samples OfSum(const SizeTable& table, int64_t constant, std::span<const Term> terms, int depth) {
  Samples sum;
  for (int point = 0; point < kSampleCount; ++point) sum.Set(point, constant);
  for (const Term& term : terms) {
    const Samples part = Evaluate(table, term.monomial, depth);
    sum.defined &= part.defined;
    for (int point = 0; point < kSampleCount; ++point) {
      sum.Set(point, sum.values[point] + Wide{term.coefficient} * part.values[point]);
    }
  }
  return sum;
}

Samples Evaluate(const SizeTable& table, SizeId size, int depth) {
  if (!SizeTable::IsStored(size)) {
    return OfSum(table, table.AsConstant(size).value_or(kLargest), {}, depth);
  }
  const SizeNode& node = table[size];
  if (node.kind == Kind::kSymbol) return OfSymbol(table, node, depth);
  if (node.kind == Kind::kSum) return OfSum(table, node.constant, node.terms, depth);
  Samples result = Evaluate(table, node.operands[0], depth);
  for (const SizeId operand : node.operands.subspan(1)) {
    const Samples next = Evaluate(table, operand, depth);
    result.defined &= next.defined;
    for (int point = 0; point < kSampleCount; ++point) {
      result.Set(point, Combine(node.kind, result.values[point], next.values[point]));
    }
  }
  return result;
}

SamplePoints PointsOf(const Algebra& algebra) {
  return algebra.facts() == nullptr ? kAllSamples : algebra.facts()->witnesses();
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
  if (!node.size.valid()) return points;
  const Samples samples = Evaluate(table, node.size, 0);
  for (int point = 0; point < kSampleCount; ++point) {
    const int64_t value = samples.values[point];
    const bool holds = node.kind == ConditionNode::Kind::kNonNegative
                           ? value >= 0
                           : (value == 0) == (node.kind == ConditionNode::Kind::kZero);
    if (holds) points |= 1U << point;
  }
  return points & samples.defined;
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
  const Samples samples = OfSum(algebra.table(), polynomial.constant(), polynomial.terms(), 0);
  for (int point = 0; point < kSampleCount; ++point) {
    if (((points & samples.defined) >> point & 1) != 0)
      range = Hull(range, Exactly(samples.values[point]));
  }
  return range;
}

}  // namespace anfer::analysis
