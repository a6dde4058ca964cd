// Random formulas are built twice, by the algebra and on plain integers at a grid of points.

#include <array>
#include <cstdlib>
#include <optional>
#include <random>
#include <vector>

#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/periodic_set.h"
#include "test/analysis/symbolic/formulas.h"

namespace anfer::analysis {
namespace {

using Point = std::array<int64_t, 4>;
using Number = std::optional<int64_t>;

struct Sample {
  SizeId size;
  std::vector<Number> values;  // One for each point; nothing where it is not defined.
  std::string text;
};

struct Claim {
  ConditionId condition;
  std::vector<std::optional<bool>> truths;
  std::string text;
};

constexpr std::array kOperations = {"+", "-", "*", "//", "%", "min", "max", "broadcast"};

Number Compute(size_t operation, Wide a, Wide b) {
  if ((operation == 3 || operation == 4) && b == 0) return std::nullopt;
  if (operation == 7 && (a < 0 || b < 0 || (a != b && a != 1 && b != 1))) return std::nullopt;
  Wide quotient = b == 0 ? 0 : a / b;
  if (b != 0 && quotient * b != a && (a < 0) != (b < 0)) --quotient;
  const std::array<Wide, 8> results = {
      a + b,          a - b,          a * b,         quotient, a - quotient * b,
      std::min(a, b), std::max(a, b), a == 1 ? b : a};
  return FitsInt64(results[operation]) ? Number(static_cast<int64_t>(results[operation]))
                                       : std::nullopt;
}

class PropertyTest : public FormulaTest {
 protected:
  // ANFER_TRIALS multiplies the number of random cases.
  static int Trials(int usual) {
    const char* factor = std::getenv("ANFER_TRIALS");
    return factor == nullptr ? usual : usual * std::atoi(factor);
  }

  PropertyTest() {
    symbols_ = {Named("a"), Named("b"),
                table_.OfSymbol({.is_data = true, .bounds = {-9, 20}, .name = "c"}),
                table_.OfSymbol({.at_most = Named("a"), .name = "d"})};
    for (int count = 0; count < 60; ++count) {
      const int64_t a = Pick(count < 30 ? 4 : 70);
      points_.push_back({a, Pick(count % 2 == 0 ? 3 : 12), Pick(30) - 9, Pick(a + 1)});
    }
  }

  int64_t Pick(int64_t count) { return static_cast<int64_t>(random_() % count); }

  Sample Constant(int64_t value) {
    return {table_.Constant(value), std::vector<Number>(points_.size(), value),
            std::to_string(value)};
  }

  Sample Leaf() {
    constexpr std::array<int64_t, 5> kHuge = {INT64_MAX, INT64_MIN, INT64_MAX / 2, -INT64_MAX,
                                              int64_t{1} << 32};
    if (with_huge_ && Pick(4) == 0) return Constant(kHuge[Pick(kHuge.size())]);
    if (Pick(3) == 0) return Constant(Pick(12) - 3);
    const int64_t which = Pick(symbol_count_);
    Sample sample = {symbols_[which], {}, Text(symbols_[which])};
    for (const Point& point : points_) sample.values.emplace_back(point[which]);
    return sample;
  }

  Sample Formula(const Algebra& algebra, int depth) {
    if (depth == 0 || Pick(6) == 0) return Leaf();
    const size_t operation = Pick(kOperations.size());
    const Sample a = Formula(algebra, depth - 1);
    const bool by_constant = operation >= 2 && operation <= 4 && Pick(4) != 0;
    const Sample b = by_constant ? Constant(Pick(8) + 1) : Formula(algebra, depth - 1);
    using Method = SizeId (Algebra::*)(SizeId, SizeId) const;
    constexpr std::array<Method, 8> kMethods = {
        &Algebra::Add, &Algebra::Sub, &Algebra::Mul, &Algebra::FloorDiv,
        &Algebra::Mod, &Algebra::Min, &Algebra::Max, &Algebra::Broadcast};
    Sample result = {(algebra.*kMethods[operation])(a.size, b.size),
                     {},
                     "(" + a.text + " " + kOperations[operation] + " " + b.text + ")"};
    for (size_t at = 0; at < points_.size(); ++at) {
      const Number x = a.values[at];
      const Number y = b.values[at];
      result.values.push_back(x && y ? Compute(operation, *x, *y) : std::nullopt);
    }
    return result;
  }

  Claim Comparison(const Algebra& algebra, int depth) {
    const Sample a = Formula(algebra, depth);
    const Sample b = Formula(algebra, depth - 1);
    const int64_t relation = Pick(4);
    const std::array conditions = {algebra.Equal(a.size, b.size), algebra.NotEqual(a.size, b.size),
                                   algebra.LessEqual(a.size, b.size), algebra.Less(a.size, b.size)};
    const std::array names = {" == ", " != ", " <= ", " < "};
    Claim claim = {conditions[relation], {}, a.text + names[relation] + b.text};
    for (size_t at = 0; at < points_.size(); ++at) {
      const Number x = a.values[at];
      const Number y = b.values[at];
      const std::array truths = {x == y, x != y, x <= y, x < y};
      claim.truths.push_back(x && y ? std::optional(truths[relation]) : std::nullopt);
    }
    return claim;
  }

  Claim RandomClaim(const Algebra& algebra, int depth) {
    Claim a = Comparison(algebra, depth);
    if (Pick(2) == 0) return a;
    const Claim b = RandomClaim(algebra, depth);
    const bool both = Pick(2) == 0;
    a.condition =
        both ? algebra.And(a.condition, b.condition) : algebra.Or(a.condition, b.condition);
    a.text += (both ? " and (" : " or (") + b.text + ")";
    for (size_t at = 0; at < points_.size(); ++at) {
      const std::optional<bool> x = a.truths[at];
      const std::optional<bool> y = b.truths[at];
      a.truths[at] = x && y ? std::optional(both ? *x && *y : *x || *y) : std::nullopt;
    }
    return a;
  }

  template <typename Id>
  auto At(Id id, size_t point) const {
    return algebra_.Evaluate(id, [&](SizeId symbol) -> Number {
      for (size_t at = 0; at < symbols_.size(); ++at) {
        if (symbols_[at] == symbol) return points_[point][at];
      }
      return std::nullopt;
    });
  }

  SizeId Resolve(std::string_view name) const {
    return name.size() == 1 && name[0] >= 'a' && name[0] <= 'd' ? symbols_[name[0] - 'a']
                                                                : SizeId{};
  }

  // Checks all that the algebra says of a formula, at the points where `fact` holds.
  void CheckFormula(const Algebra& algebra, const Sample& sample, const Claim* fact = nullptr) {
    if (!sample.size.valid()) return;
    const Interval bounds = algebra.Bounds(sample.size);
    const auto resolve = [&](std::string_view name) { return Resolve(name); };
    const SizeId simplified = algebra.Simplify(sample.size);
    const std::string text = FormatSize(table_, sample.size, {}, static_cast<Spelling>(Pick(2)));
    const SizeId reread = ParseSize(algebra_, text, resolve).id;
    for (size_t at = 0; at < points_.size(); ++at) {
      const Number value = sample.values[at];
      if (!value || (fact != nullptr && fact->truths[at] != true)) continue;
      ASSERT_TRUE(bounds.lower <= *value && *value <= bounds.upper) << sample.text << " = " << text;
      for (const SizeId form : {sample.size, simplified, reread}) {
        if (!form.valid() || (with_huge_ && !At(form, at))) continue;
        ASSERT_EQ(At(form, at), value) << sample.text << " = " << text << " = " << Text(form);
        ++checked_;
      }
    }
  }

  void CheckClaim(const Algebra& algebra, const Claim& claim, const Claim* fact = nullptr) {
    if (!claim.condition.valid()) return;
    const Truth decided = algebra.Decide(claim.condition);
    const auto resolve = [&](std::string_view name) { return Resolve(name); };
    const std::array forms = {claim.condition, algebra.Simplify(claim.condition),
                              algebra.Not(algebra.Not(claim.condition)),
                              ParseCondition(algebra_, Text(claim.condition), resolve).id};
    const SizeId choice = algebra.Select(claim.condition, symbols_[0], symbols_[1]);
    for (size_t at = 0; at < points_.size(); ++at) {
      const std::optional<bool> holds = claim.truths[at];
      if (!holds || (fact != nullptr && fact->truths[at] != true)) continue;
      const Truth expected = *holds ? Truth::kYes : Truth::kNo;
      ASSERT_TRUE(decided == Truth::kUnknown || decided == expected) << claim.text;
      for (const ConditionId form : forms) {
        if (!form.valid() || (with_huge_ && At(form, at) == Truth::kUnknown)) continue;
        ASSERT_EQ(At(form, at), expected) << claim.text << " is " << Text(form);
        ++checked_;
      }
      const int64_t chosen = points_[at][*holds ? 0 : 1];
      ASSERT_EQ(At(choice, at).value_or(chosen), chosen) << claim.text;
    }
  }

  void TearDown() override { EXPECT_GT(checked_, 1000); }

  std::mt19937_64 random_{1};
  std::array<SizeId, 4> symbols_;
  std::vector<Point> points_;
  int64_t symbol_count_ = 4;
  bool with_huge_ = false;
  int64_t checked_ = 0;
};

TEST_F(PropertyTest, FormulasAndConditionsKeepTheirValues) {
  for (int trial = 0; trial < Trials(2000) && !HasFailure(); ++trial) {
    with_huge_ = trial % 4 == 0;
    symbol_count_ = 1 + Pick(4);
    CheckFormula(algebra_, Formula(algebra_, 4));
    CheckClaim(algebra_, RandomClaim(algebra_, 2));
  }
}

TEST_F(PropertyTest, FactsChangeNothingWhereTheyHold) {
  for (int trial = 0; trial < Trials(1000) && !HasFailure(); ++trial) {
    with_huge_ = trial % 8 == 0;
    symbol_count_ = 1 + Pick(4);
    const Claim fact = RandomClaim(algebra_, 2);
    SCOPED_TRACE("given " + fact.text);
    const Algebra informed = algebra_.With(fact.condition);
    for (const std::optional<bool> holds : fact.truths) {
      ASSERT_FALSE(holds == true && informed.IsContradictory());
    }
    CheckFormula(informed, Formula(algebra_, 3), &fact);
    CheckFormula(informed, Formula(informed, 3), &fact);
    CheckClaim(informed, RandomClaim(algebra_, 2), &fact);
    CheckClaim(informed, RandomClaim(informed, 2), &fact);
  }
}

TEST_F(PropertyTest, PeriodicSetsHoldExactlyTheSolutions) {
  symbol_count_ = 1;
  points_.clear();
  for (int64_t value = 0; value < 200; ++value) points_.push_back({value, 0, 0, 0});
  for (int trial = 0; trial < Trials(300); ++trial) {
    const Claim claim = RandomClaim(algebra_, 3);
    const auto set = PeriodicSet::Solve(table_, claim.condition, symbols_[0], {.lower = 0});
    if (!set) continue;
    const ConditionId described = set->Describe(algebra_, symbols_[0]);
    for (int64_t value = 0; value < 200; ++value) {
      const std::optional<bool> holds = claim.truths[value];
      if (!holds) continue;
      ++checked_;
      ASSERT_EQ(set->Contains(value), *holds) << claim.text << " at " << value;
      ASSERT_EQ(set->FirstAbove(value - 1) == value, *holds) << claim.text;
      ASSERT_EQ(set->LastBelow(value + 1) == value, *holds) << claim.text;
      ASSERT_NE(At(described, value), *holds ? Truth::kNo : Truth::kYes) << claim.text;
    }
  }
}

}  // namespace
}  // namespace anfer::analysis
