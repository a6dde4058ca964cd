#include "api/infer/deploy/size_search.h"

#include <algorithm>
#include <numeric>

#include "analysis/symbolic/interval.h"

namespace anfer::detail {
namespace {

using analysis::Algebra;
using analysis::ConditionNode;
using analysis::Interval;

auto ValuationAt(const Point& point) {
  return [&point](SizeId symbol) -> std::optional<int64_t> {
    const auto found = point.find(symbol);
    return found == point.end() ? std::nullopt : std::optional(found->second);
  };
}

void AddConjuncts(const Algebra& algebra, ConditionId condition, std::vector<ConditionId>& out) {
  const ConditionNode& node = algebra.table()[condition];
  if (node.kind != ConditionNode::Kind::kAnd) return out.push_back(condition);
  for (const ConditionId part : node.parts) AddConjuncts(algebra, part, out);
}

// Searches for symbols that conditions tie together.
class Bisection {
 public:
  explicit Bisection(const Algebra& algebra) : algebra_(algebra) {}

  void Add(ConditionId condition) {
    conditions_.push_back(condition);
    algebra_.table().ForEachSymbol(condition, [&](SizeId symbol) {
      std::vector<ConditionId>& mentions = mentions_[symbol];
      if (mentions.empty() || mentions.back() != condition) mentions.push_back(condition);
    });
  }
  void Add(const Wish& wish) {
    wishes_.push_back(wish);
    box_[wish.symbol] = wish.range;
  }

  // Adds the symbols' values to the point. If it fails with parts pending, it ran out of steps.
  bool Solve(Point& point, int64_t steps) {
    constexpr int64_t kStepsForEachSymbol = 128;
    const auto holds = [&](ConditionId each) { return HoldsAt(algebra_, each, point); };
    if (wishes_.empty()) return std::ranges::all_of(conditions_, holds);
    if (!MayAllHold(conditions_)) return false;
    pending_.push_back({0, wishes_[0].range});
    size_t deepest = 0;
    for (steps += kStepsForEachSymbol * std::ssize(wishes_); steps > 0 && has_pending(); --steps) {
      const auto [at, range] = pending_.back();
      pending_.pop_back();
      for (; deepest > at; --deepest) box_[wishes_[deepest].symbol] = wishes_[deepest].range;
      deepest = at;
      const SizeId symbol = wishes_[at].symbol;
      box_[symbol] = range;
      if (!MayAllHold(mentions_[symbol])) continue;
      if (range.lower < range.upper) {
        Divide(at, range);
        continue;
      }
      point[symbol] = range.lower;
      if (at + 1 < wishes_.size()) {
        pending_.push_back({at + 1, wishes_[at + 1].range});
      } else if (std::ranges::all_of(conditions_, holds)) {
        return true;
      }
    }
    return false;
  }

  bool has_pending() const { return !pending_.empty(); }

 private:
  // A range to try for one wish, whose predecessors have their values.
  struct Part {
    size_t wish;
    Interval range;
  };

  // The part that is pushed last is tried first.
  void Divide(size_t wish, Interval whole) {
    const auto push = [&](int64_t lower, int64_t upper) {
      if (lower <= upper) pending_.push_back({wish, {lower, upper}});
    };
    const int64_t target = wishes_[wish].target;
    const int64_t middle = std::midpoint(whole.lower, whole.upper);
    if (target < whole.lower) {
      push(middle + 1, whole.upper);
      push(whole.lower, middle);
    } else if (target > whole.upper) {
      push(whole.lower, middle);
      push(middle + 1, whole.upper);
    } else {
      push(whole.lower, target - 1);
      push(target + 1, whole.upper);
      push(target, target);
    }
  }

  bool MayAllHold(std::span<const ConditionId> conditions) const {
    return std::ranges::all_of(conditions, [&](ConditionId each) { return MayHold(each); });
  }

  Interval BoundsOf(SizeId size) const {
    const analysis::SizeTable& table = algebra_.table();
    if (!table.IsStored(size)) return table.BoundsOf(size);
    if (const auto found = box_.find(size); found != box_.end()) return found->second;
    return BoundsFromParts(table[size], [&](SizeId part) { return BoundsOf(part); });
  }

  bool MayHold(ConditionId condition) const {
    const ConditionNode& node = algebra_.table()[condition];
    const auto may_hold = [&](ConditionId part) { return MayHold(part); };
    if (node.kind == ConditionNode::Kind::kAnd) return MayAllHold(node.parts);
    if (node.kind == ConditionNode::Kind::kOr) return std::ranges::any_of(node.parts, may_hold);
    const Interval bounds = BoundsOf(node.size);
    if (node.kind == ConditionNode::Kind::kNonZero) return bounds != analysis::Exactly(0);
    return bounds.upper >= 0 && (node.kind != ConditionNode::Kind::kZero || bounds.lower <= 0);
  }

  const Algebra& algebra_;
  std::vector<ConditionId> conditions_;
  std::vector<Wish> wishes_;
  ir::HashMap<SizeId, std::vector<ConditionId>> mentions_;
  ir::HashMap<SizeId, Interval> box_;
  std::vector<Part> pending_;
};

}  // namespace

std::optional<int64_t> ValueAt(const Algebra& algebra, SizeId size, const Point& point) {
  return algebra.Evaluate(size, ValuationAt(point));
}

bool HoldsAt(const Algebra& algebra, ConditionId condition, const Point& point) {
  return algebra.Evaluate(condition, ValuationAt(point)) == analysis::Truth::kYes;
}

std::vector<ConditionId> WithinRanges(const Algebra& algebra,
                                      std::span<const ConditionId> conditions,
                                      std::span<const Wish> wishes) {
  std::vector<ConditionId> ends;
  for (const Wish& wish : wishes) {
    ends.push_back(algebra.LessEqual(algebra.Constant(wish.range.lower), wish.symbol));
    if (analysis::HasUpper(wish.range))
      ends.push_back(algebra.LessEqual(wish.symbol, algebra.Constant(wish.range.upper)));
  }
  const Algebra bounded = algebra.With(ends);
  std::vector<ConditionId> conjuncts;
  for (const ConditionId condition : conditions) {
    const ConditionId simple = bounded.Simplify(condition);
    AddConjuncts(algebra, simple.valid() ? simple : condition, conjuncts);
  }
  return conjuncts;
}

Sought FindPoint(const Algebra& algebra, std::span<const ConditionId> conditions,
                 std::span<const Wish> wishes, int64_t max_steps) {
  const auto is_empty = [](const Wish& wish) { return wish.range.lower > wish.range.upper; };
  if (std::ranges::any_of(wishes, is_empty)) return {};
  if (!std::ranges::all_of(conditions, &ConditionId::valid)) return {.gave_up = true};
  const std::vector<ConditionId> conjuncts = WithinRanges(algebra, conditions, wishes);

  // Symbols that share no condition are sought apart. The last group has no symbols.
  ir::HashMap<SizeId, size_t> positions;
  for (size_t at = 0; at < wishes.size(); ++at) positions[wishes[at].symbol] = at;
  std::vector<size_t> parents(wishes.size() + 1);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](size_t at) {
    while (parents[at] != at) at = parents[at] = parents[parents[at]];
    return at;
  };
  std::vector<size_t> homes;
  for (const ConditionId conjunct : conjuncts) {
    size_t home = wishes.size();
    algebra.table().ForEachSymbol(conjunct, [&](SizeId symbol) {
      const size_t other = root(positions.at(symbol));
      if (home == wishes.size()) home = other;
      parents[other] = home;
    });
    homes.push_back(home);
  }
  std::vector<Bisection> groups(parents.size(), Bisection(algebra));
  for (size_t at = 0; at < wishes.size(); ++at) groups[root(at)].Add(wishes[at]);
  for (size_t at = 0; at < conjuncts.size(); ++at) groups[root(homes[at])].Add(conjuncts[at]);

  Point point;
  for (Bisection& group : groups) {
    if (!group.Solve(point, max_steps)) return {.gave_up = group.has_pending()};
  }
  const auto holds = [&](ConditionId condition) { return HoldsAt(algebra, condition, point); };
  if (!std::ranges::all_of(conditions, holds)) return {.gave_up = true};
  return {std::move(point)};
}

std::optional<Point> FindSmallPoint(const Algebra& algebra, std::span<const ConditionId> conditions,
                                    std::span<const Wish> wishes) {
  constexpr int64_t kSteps = 20'000;
  for (const int64_t reach : {int64_t{64}, int64_t{4096}, int64_t{1} << 20, kLargestSought}) {
    std::vector<Wish> near(wishes.begin(), wishes.end());
    for (Wish& wish : near)
      wish.range = Intersection(wish.range, {wish.target - reach, wish.target + reach});
    if (Sought sought = FindPoint(algebra, conditions, near, kSteps); sought.point)
      return std::move(sought.point);
  }
  return std::nullopt;
}

}  // namespace anfer::detail
