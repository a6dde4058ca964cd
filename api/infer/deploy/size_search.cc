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
  Bisection(const Algebra& algebra, int64_t& steps) : algebra_(algebra), steps_(steps) {}

  void Add(ConditionId condition) { conditions_.push_back(condition); }
  void Add(const Wish& wish) {
    wishes_.push_back(wish);
    box_[wish.symbol] = wish.range;
  }

  // Chooses the symbols from `first` on. The earlier ones are in the point already.
  bool Solve(size_t first, Point& point) {
    const auto all = [&](auto test) { return std::ranges::all_of(conditions_, test); };
    if (--steps_ < 0 || !all([&](ConditionId each) { return MayHold(each); })) return false;
    if (first == wishes_.size())
      return all([&](ConditionId each) { return HoldsAt(algebra_, each, point); });
    const SizeId symbol = wishes_[first].symbol;
    const int64_t target = wishes_[first].target;
    const Interval whole = box_[symbol];
    if (whole.lower == whole.upper) {
      point[symbol] = whole.lower;
      return Solve(first + 1, point);
    }
    const auto within = [&](int64_t lower, int64_t upper) {
      box_[symbol] = {lower, upper};
      const bool found = lower <= upper && Solve(first, point);
      box_[symbol] = whole;
      return found;
    };
    const int64_t middle = std::midpoint(whole.lower, whole.upper);
    if (target < whole.lower) return within(whole.lower, middle) || within(middle + 1, whole.upper);
    if (target > whole.upper) return within(middle + 1, whole.upper) || within(whole.lower, middle);
    return within(target, target) || within(target + 1, whole.upper) ||
           within(whole.lower, target - 1);
  }

 private:
  Interval BoundsOf(SizeId size) const {
    const analysis::SizeTable& table = algebra_.table();
    if (!table.IsStored(size)) return table.BoundsOf(size);
    if (const auto found = box_.find(size); found != box_.end()) return found->second;
    return BoundsFromParts(table[size], [&](SizeId part) { return BoundsOf(part); });
  }

  bool MayHold(ConditionId condition) const {
    const ConditionNode& node = algebra_.table()[condition];
    const auto may_hold = [&](ConditionId part) { return MayHold(part); };
    if (node.kind == ConditionNode::Kind::kAnd) return std::ranges::all_of(node.parts, may_hold);
    if (node.kind == ConditionNode::Kind::kOr) return std::ranges::any_of(node.parts, may_hold);
    const Interval bounds = BoundsOf(node.size);
    if (node.kind == ConditionNode::Kind::kNonZero) return bounds != analysis::Exactly(0);
    return bounds.upper >= 0 && (node.kind != ConditionNode::Kind::kZero || bounds.lower <= 0);
  }

  const Algebra& algebra_;
  int64_t& steps_;
  std::vector<ConditionId> conditions_;
  std::vector<Wish> wishes_;
  ir::HashMap<SizeId, Interval> box_;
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
  int64_t steps = 0;
  std::vector<Bisection> groups(parents.size(), Bisection(algebra, steps));
  for (size_t at = 0; at < wishes.size(); ++at) groups[root(at)].Add(wishes[at]);
  for (size_t at = 0; at < conjuncts.size(); ++at) groups[root(homes[at])].Add(conjuncts[at]);

  Point point;
  for (Bisection& group : groups) {
    steps = max_steps;
    if (!group.Solve(0, point)) return {.gave_up = steps < 0};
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
