#include "analysis/symbolic/periodic_set.h"

#include <algorithm>
#include <numeric>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/interval.h"

namespace anfer::analysis {
namespace {

constexpr int64_t kMaxPeriod = 4096;
constexpr int kMaxPieces = 64;
constexpr size_t kMaxDescribedParts = 6;
constexpr int64_t kEndless = Interval::kNoUpper;
// Keeps all arithmetic on members clear of overflow.
constexpr int64_t kLargest = int64_t{1} << 61;

// value + slope*t, for t = 0, 1, ...
struct Line {
  Wide value = 0;
  Wide slope = 0;
};

// Evaluates along symbol = start + period*t, and finds for how many steps no comparison changes.
class LineEvaluator {
 public:
  LineEvaluator(const SizeTable& table, SizeId symbol, int64_t start, int64_t period)
      : table_(table), symbol_(symbol), line_{start, period} {}

  bool failed() const { return failed_; }
  // By how much the period must grow for every division to be linear.
  int64_t missing_period() const { return missing_period_; }
  Wide steps() const { return steps_; }

  bool Holds(ConditionId condition) {
    const ConditionNode& node = table_[condition];
    const auto holds = [&](ConditionId part) { return Holds(part); };
    switch (node.kind) {
      case ConditionNode::Kind::kAnd:
        return absl::c_all_of(node.parts, holds);
      case ConditionNode::Kind::kOr:
        return absl::c_any_of(node.parts, holds);
      case ConditionNode::Kind::kNonNegative:
        return IsNonNegative(Evaluate(node.size));
      default:
        return IsZero(Evaluate(node.size)) == (node.kind == ConditionNode::Kind::kZero);
    }
  }

 private:
  bool IsNonNegative(Line line) {
    if (line.value >= 0 && line.slope < 0) steps_ = std::min(steps_, line.value / -line.slope + 1);
    if (line.value < 0 && line.slope > 0) {
      steps_ = std::min(steps_, CeilQuotient(-line.value, line.slope));
    }
    return line.value >= 0;
  }

  bool IsZero(Line line) {
    return IsNonNegative(line) && IsNonNegative({-line.value, -line.slope});
  }

  Line Checked(Line line) {
    if (FitsInt64(line.value) && FitsInt64(line.slope)) return line;
    return Fail();
  }

  Line Fail() {
    failed_ = true;
    return {};
  }

  Line Divide(Line a, Line b) {
    if (b.slope != 0 || b.value <= 0) return Fail();
    // Operands are checked to fit, and narrow divisions are much quicker.
    const auto divisor = static_cast<int64_t>(b.value);
    const auto slope = static_cast<int64_t>(a.slope);
    if (slope % divisor != 0 && missing_period_ == 1) {
      missing_period_ = divisor / std::gcd(divisor, slope % divisor);
    }
    return {FloorQuotient(static_cast<int64_t>(a.value), divisor), slope / divisor};
  }

  Line Combine(SizeNode::Kind kind, Line a, Line b) {
    switch (kind) {
      case SizeNode::Kind::kProduct:
        if (a.slope != 0 && b.slope != 0) return Fail();
        return Checked({a.value * b.value, a.value * b.slope + a.slope * b.value});
      case SizeNode::Kind::kFloorDiv:
        return Divide(a, b);
      case SizeNode::Kind::kMod:
        return Checked({a.value - b.value * Divide(a, b).value, 0});
      case SizeNode::Kind::kMin:
        return IsNonNegative({b.value - a.value, b.slope - a.slope}) ? a : b;
      default:
        return IsZero({a.value - 1, a.slope}) ? b : a;
    }
  }

  Line Evaluate(SizeId size) {
    if (size == symbol_) return line_;
    if (!SizeTable::IsStored(size)) return {table_.AsConstant(size).value_or(0), 0};
    const SizeNode& node = table_[size];
    if (node.kind == SizeNode::Kind::kSymbol) return Fail();
    Line result = node.operands.empty() ? Line{node.constant, 0} : Evaluate(node.operands[0]);
    for (const Term& term : node.terms) {
      const Line line = Evaluate(term.monomial);
      result = Checked({result.value + line.value * term.coefficient,
                        result.slope + line.slope * term.coefficient});
    }
    for (size_t at = 1; at < node.operands.size(); ++at) {
      result = Combine(node.kind, result, Evaluate(node.operands[at]));
    }
    return result;
  }

  const SizeTable& table_;
  SizeId symbol_;
  Line line_;
  Wide steps_ = kEndless;
  int64_t missing_period_ = 1;
  bool failed_ = false;
};

// The least value from `start` on that has this residue.
int64_t AlignUp(int64_t start, int64_t residue, int64_t period) {
  return start + FloorRemainder(residue - start, period);
}

// Appends the runs of one residue. Returns by how much the period must grow, or 0 on failure.
int64_t SolveResidue(const SizeTable& table, ConditionId condition, SizeId symbol, Interval within,
                     int64_t period, std::vector<Interval>& runs) {
  int64_t start = within.lower;
  for (int piece = 0; start <= within.upper; ++piece) {
    LineEvaluator evaluator(table, symbol, start, period);
    const bool holds = evaluator.Holds(condition);
    if (evaluator.failed() || piece == kMaxPieces) return 0;
    if (evaluator.missing_period() != 1) return evaluator.missing_period();
    int64_t last = kEndless;
    if (evaluator.steps() != kEndless) {
      last = Saturate(start + (evaluator.steps() - 1) * period);
      if (last > kLargest) return 0;
    }
    if (last > within.upper) last = start + (within.upper - start) / period * period;
    if (holds && !runs.empty() && runs.back().upper == start - period) {
      runs.back().upper = last;
    } else if (holds) {
      runs.push_back({start, last});
    }
    if (last == kEndless) break;
    start = last + period;
  }
  return 1;
}

size_t ShortestPeriod(const std::vector<bool>& pattern) {
  for (size_t period = 1; period < pattern.size(); ++period) {
    if (pattern.size() % period != 0) continue;
    const auto shifted = pattern.begin() + static_cast<ptrdiff_t>(period);
    if (std::equal(shifted, pattern.end(), pattern.begin())) return period;
  }
  return pattern.size();
}

ConditionId Between(const Algebra& algebra, SizeId size, Interval bounds) {
  if (IsPoint(bounds)) return algebra.Equal(size, algebra.Constant(bounds.lower));
  const ConditionId above = algebra.LessEqual(algebra.Constant(bounds.lower), size);
  if (!HasUpper(bounds)) return above;
  return algebra.And(above, algebra.LessEqual(size, algebra.Constant(bounds.upper)));
}

ConditionId DescribeResidues(const Algebra& algebra, SizeId symbol, std::vector<bool> pattern) {
  pattern.resize(ShortestPeriod(pattern));
  const auto period = static_cast<int64_t>(pattern.size());
  const SizeId residue = algebra.Mod(symbol, algebra.Constant(period));
  if (absl::c_count(pattern, false) == 1 && period > 2) {
    const int64_t excluded = absl::c_find(pattern, false) - pattern.begin();
    return algebra.NotEqual(residue, algebra.Constant(excluded));
  }
  std::vector<ConditionId> windows;
  for (int64_t first = 0; first < period; ++first) {
    if (!pattern[first]) continue;
    int64_t last = first;
    while (last + 1 < period && pattern[last + 1]) ++last;
    windows.push_back(Between(algebra, residue, {first, last}));
    if (windows.size() > kMaxDescribedParts) return {};
    first = last;
  }
  return algebra.Or(windows);
}

}  // namespace

SizeId SoleSymbol(const SizeTable& table, ConditionId condition) {
  SizeId sole;
  bool several = false;
  table.ForEachSymbol(condition, [&](SizeId symbol) {
    several = several || (sole.valid() && sole != symbol);
    sole = symbol;
  });
  return several ? SizeId{} : sole;
}

std::optional<PeriodicSet> PeriodicSet::Solve(const SizeTable& table, ConditionId condition,
                                              SizeId symbol, Interval within) {
  if (!condition.valid() || within.lower < -kLargest || within.lower > kLargest) return {};
  if (within.upper > kLargest) within.upper = kEndless;
  PeriodicSet set;
  set.runs_.resize(1);
  for (int64_t residue = 0; residue < set.period(); ++residue) {
    const Interval aligned = {AlignUp(within.lower, residue, set.period()), within.upper};
    const int64_t growth =
        SolveResidue(table, condition, symbol, aligned, set.period(), set.runs_[residue]);
    if (growth == 0 || growth > kMaxPeriod / set.period()) return std::nullopt;
    if (growth == 1) continue;
    set.runs_.assign(set.period() * growth, {});
    residue = -1;
  }
  return set;
}

bool PeriodicSet::empty() const {
  return absl::c_all_of(runs_, [](const auto& runs) { return runs.empty(); });
}

bool PeriodicSet::Contains(int64_t value) const {
  return absl::c_any_of(runs_[FloorRemainder(value, period())],
                        [&](Interval run) { return run.lower <= value && value <= run.upper; });
}

Interval PeriodicSet::Hull() const {
  Interval hull = {INT64_MAX, INT64_MIN};
  for (const std::vector<Interval>& runs : runs_) {
    if (!runs.empty()) hull = analysis::Hull(hull, {runs.front().lower, runs.back().upper});
  }
  return hull;
}

std::optional<int64_t> PeriodicSet::LastBelow(int64_t value) const {
  std::optional<int64_t> best;
  value = std::min(value, kLargest);
  for (const std::vector<Interval>& runs : runs_) {
    for (const Interval run : runs) {
      if (run.lower >= value) break;
      const int64_t last = std::min(run.upper, AlignUp(value, run.lower, period()) - period());
      best = std::max(best.value_or(last), last);
    }
  }
  return best;
}

std::optional<int64_t> PeriodicSet::FirstAbove(int64_t value) const {
  std::optional<int64_t> best;
  if (value > kLargest) return best;
  for (const std::vector<Interval>& runs : runs_) {
    for (const Interval run : runs) {
      if (run.upper <= value) continue;
      const int64_t first = run.lower > value ? run.lower : AlignUp(value + 1, run.lower, period());
      best = std::min(best.value_or(first), first);
    }
  }
  return best;
}

PeriodicSet::Window PeriodicSet::NarrowestWindow() const {
  std::vector<bool> pattern;
  pattern.reserve(runs_.size());
  for (const std::vector<Interval>& runs : runs_) pattern.push_back(!runs.empty());
  const auto period = static_cast<int64_t>(ShortestPeriod(pattern));
  // The window is what the longest gap leaves.
  Window window = {.period = period, .width = period};
  int64_t gap = 0;
  for (int64_t at = 0; at < 2 * period; ++at) {
    if (pattern[at % period] && period - gap < window.width) {
      window.first = at % period;
      window.width = period - gap;
    }
    gap = pattern[at % period] ? 0 : gap + 1;
  }
  if (window.first + window.width > period) window.first -= period;
  return window;
}

bool PeriodicSet::Fills(Window window) const {
  const Interval hull = Hull();
  for (int64_t residue = 0; residue < period(); ++residue) {
    const std::vector<Interval>& runs = runs_[residue];
    if (FloorRemainder(residue - window.first, window.period) >= window.width) continue;
    if (runs.size() != 1 || runs[0].lower - hull.lower >= period()) return false;
    if (HasUpper(runs[0]) && (!HasUpper(hull) || hull.upper - runs[0].upper >= period())) {
      return false;
    }
  }
  return true;
}

int64_t PeriodicSet::EndOfPattern(int64_t start, std::vector<bool>& pattern) const {
  int64_t end = kEndless;
  pattern.assign(runs_.size(), false);
  for (int64_t residue = 0; residue < period(); ++residue) {
    const int64_t first = AlignUp(start, residue, period());
    for (const Interval run : runs_[residue]) {
      if (run.upper < first) continue;
      pattern[residue] = run.lower <= first;
      if (!pattern[residue]) end = std::min(end, run.lower - 1);
      if (pattern[residue] && HasUpper(run)) end = std::min(end, run.upper + period() - 1);
      break;
    }
  }
  return end;
}

ConditionId PeriodicSet::Describe(const Algebra& algebra, SizeId symbol) const {
  std::vector<ConditionId> parts;
  std::vector<bool> pattern;
  const int64_t floor = algebra.Bounds(symbol).lower;
  for (std::optional<int64_t> start = FirstAbove(INT64_MIN); start;) {
    if (parts.size() == kMaxDescribedParts) return {};
    Interval span = {*start, EndOfPattern(*start, pattern)};
    if (HasUpper(span) && span.upper - span.lower < 2 * period()) {
      // Too short to be a pattern: a run of neighbours.
      span.upper = span.lower;
      while (Contains(span.upper + 1) && span.upper - span.lower < 2 * period()) ++span.upper;
      pattern = {true};
    }
    if (HasUpper(span)) span.upper = LastBelow(span.upper + 1).value_or(span.upper);
    start = FirstAbove(span.upper);
    // A lower bound says nothing if the residues exclude all that lies below it.
    const auto length = static_cast<int64_t>(pattern.size());
    int64_t below = span.lower - 1;
    while (below >= floor && !pattern[FloorRemainder(below, length)]) --below;
    if (below < floor) span.lower = floor;
    parts.push_back(
        algebra.And(Between(algebra, symbol, span), DescribeResidues(algebra, symbol, pattern)));
  }
  return algebra.Or(parts);
}

}  // namespace anfer::analysis
