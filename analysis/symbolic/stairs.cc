#include "analysis/symbolic/stairs.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <optional>
#include <vector>

#include "analysis/symbolic/periodic_set.h"
#include "analysis/symbolic/polynomial.h"

namespace anfer::analysis {
namespace {

constexpr int64_t kLongestCycle = 2048;
// With this and the longest period, no arithmetic here overflows.
constexpr int64_t kSteepestRise = int64_t{1} << 24;
constexpr int kMostDivisions = 8;

// A formula rises by `rise` whenever its symbol does by `period`.
struct Cycle {
  int64_t period = 1;
  int64_t rise = 0;

  bool is_valid() const {
    return period > 0 && period <= kLongestCycle && std::abs(rise) <= kSteepestRise;
  }
  int64_t RiseOver(int64_t length) const { return rise * (length / period); }
};

constexpr Cycle kNoCycle = {0, 0};

// Of `a + factor*b`.
Cycle Sum(Cycle a, Cycle b, int64_t factor) {
  if (!a.is_valid() || !b.is_valid() || std::abs(factor) > kSteepestRise) return kNoCycle;
  const int64_t period = std::lcm(a.period, b.period);
  return {period, a.RiseOver(period) + factor * b.RiseOver(period)};
}

Cycle CycleOf(const SizeTable& table, SizeId size, SizeId symbol) {
  if (size == symbol) return {1, 1};
  if (!SizeTable::IsStored(size)) return size.valid() ? Cycle() : kNoCycle;
  const SizeNode& node = table[size];
  if (const int64_t divisor = ConstantDivisorOf(table, size); divisor > 0) {
    const Cycle inner = CycleOf(table, node.operands[0], symbol);
    if (!inner.is_valid() || divisor > kSteepestRise) return kNoCycle;
    const int64_t common = std::gcd(divisor, inner.rise);
    return {inner.period * (divisor / common), inner.rise / common};
  }
  if (node.kind == SizeNode::Kind::kSum) {
    Cycle total;
    for (const Term& term : node.terms)
      total = Sum(total, CycleOf(table, term.monomial, symbol), term.coefficient);
    return total;
  }
  if (node.kind != SizeNode::Kind::kMin) return kNoCycle;
  Cycle common = CycleOf(table, node.operands[0], symbol);
  for (const SizeId operand : node.operands.subspan(1)) {
    const Cycle other = CycleOf(table, operand, symbol);
    if (Sum(common, other, -1).rise != 0) return kNoCycle;
    common = Sum(common, other, 0);
  }
  return common;
}

// Has no rise, unless it is invalid.
Cycle CycleOf(const SizeTable& table, ConditionId condition, SizeId symbol) {
  const ConditionNode& node = table[condition];
  Cycle common = node.parts.empty() ? CycleOf(table, node.size, symbol) : Cycle();
  for (const ConditionId part : node.parts) common = Sum(common, CycleOf(table, part, symbol), 0);
  return common.rise == 0 ? common : kNoCycle;
}

// The step that more than half of these positions have, or 0.
int64_t UsualStep(const std::vector<int64_t>& steps, size_t first, size_t distance) {
  std::map<int64_t, size_t> counts;
  for (size_t at = first; at < steps.size(); at += distance) {
    if (2 * ++counts[steps[at]] > steps.size() / distance) return steps[at];
  }
  return 0;
}

// The function with these values over one period, from 0 to the period itself. Each division
// (symbol + d - 1 - first) // d takes a step of 1 at every d-th position from `first` on.
SizeId StairsThrough(const Algebra& algebra, SizeId symbol, int64_t period,
                     absl::FunctionRef<std::optional<int64_t>(Algebra::Valuation)> function) {
  std::vector<int64_t> steps;
  for (int64_t at = 0; at <= period; ++at) {
    const std::optional<int64_t> value = function([at](SizeId) { return std::optional(at); });
    if (!value || *value < -kSteepestRise || *value > kSteepestRise) return {};
    steps.push_back(*value);
  }
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  const int64_t start = steps[0];
  steps.erase(steps.begin());

  SizeId total = algebra.Constant(start);
  int divisions = 0;
  for (size_t distance = 1; distance <= steps.size(); ++distance) {
    for (size_t first = 0; first < distance && steps.size() % distance == 0; ++first) {
      const int64_t step = UsualStep(steps, first, distance);
      if (step == 0) continue;
      if (++divisions > kMostDivisions) return {};
      for (size_t at = first; at < steps.size(); at += distance) steps[at] -= step;
      const SizeId shifted =
          algebra.Add(symbol, algebra.Constant(static_cast<int64_t>(distance - 1 - first)));
      const SizeId stairs =
          algebra.FloorDiv(shifted, algebra.Constant(static_cast<int64_t>(distance)));
      total = algebra.Add(total, algebra.Mul(algebra.Constant(step), stairs));
    }
  }
  return total;
}

}  // namespace

SizeId ChoiceAsStairs(const Algebra& algebra, ConditionId condition, SizeId then,
                      SizeId otherwise) {
  const SizeTable& table = algebra.table();
  const SizeId symbol = SoleSymbol(table, condition);
  if (!symbol.valid()) return {};
  // Where the sizes have a cycle themselves, their divisions may cancel those of the choice.
  const SizeId rest = CycleOf(table, otherwise, symbol).is_valid() ? SmallSize(0) : otherwise;
  then = algebra.Sub(then, rest);
  otherwise = algebra.Sub(otherwise, rest);
  const Cycle gap = Sum(CycleOf(table, then, symbol), CycleOf(table, otherwise, symbol), -1);
  const Cycle cycle = Sum(gap, CycleOf(table, condition, symbol), 0);
  if (!cycle.is_valid() || cycle.rise != 0) return {};

  const Algebra plain(algebra.table());
  return algebra.Add(rest, StairsThrough(algebra, symbol, cycle.period, [&](Algebra::Valuation at) {
                       const Truth truth = plain.Evaluate(condition, at);
                       return truth == Truth::kUnknown
                                  ? std::nullopt
                                  : plain.Evaluate(truth == Truth::kYes ? then : otherwise, at);
                     }));
}

SizeId WithFewerStairs(SizeTable& table, SizeId size) {
  if (!SizeTable::IsStored(size) || table[size].terms.size() < 2) return size;
  SizeId symbol;
  table.ForEachSymbol(size, [&](SizeId each) { symbol = each; });
  const Cycle cycle = CycleOf(table, size, symbol);
  if (!cycle.is_valid()) return size;
  const Algebra plain(table);
  const SizeId stairs = StairsThrough(
      plain, symbol, cycle.period, [&](Algebra::Valuation at) { return plain.Evaluate(size, at); });
  return stairs.valid() && table.WeightOf(stairs) < table.WeightOf(size) ? stairs : size;
}

}  // namespace anfer::analysis
