#include "analysis/symbolic/stairs.h"

#include <fmt/format.h>

#include <random>

#include "test/analysis/symbolic/formulas.h"

namespace anfer::analysis {
namespace {

TEST_F(FormulaTest, AChoiceByARemainderIsADivision) {
  const auto choice = [&](const char* condition, const char* then, const char* otherwise) {
    return Text(algebra_.Select(Condition(condition), Size(then), Size(otherwise)));
  };
  EXPECT_EQ(choice("h % 4 != 0", "h + 4 - h % 4", "h"), "4*((h + 3) // 4)");
  EXPECT_EQ(choice("(h + 1) // 2 % 2 == 1", "(h + 1) // 2 + 1", "(h + 1) // 2"),
            "2*((h + 3) // 4)");
  EXPECT_EQ(choice("h <= 7 or w <= 7", "min(h, w)", "7"), "min(h, w, 7)");
  EXPECT_EQ(Text(WithFewerStairs(table_, Size("h - h // 2"))), "(h + 1) // 2");
}

TEST_F(FormulaTest, StairsHaveTheValuesOfTheirChoice) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  int found = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const std::string base = fmt::format("(h + {}) // {}", below(4), 1 + below(3));
    const int period = 2 + below(5);
    const ConditionId condition =
        Condition(fmt::format("{} % {} {} {}", base, period, below(2) ? "==" : ">", below(period)));
    const SizeId otherwise = Size(below(4) ? base : "n*n + " + base);
    const SizeId then = algebra_.Add(
        otherwise, Size(fmt::format("{} - min({} % {}, {})", below(9), base, period, below(5))));
    const SizeId stairs = ChoiceAsStairs(algebra_, condition, then, otherwise);
    found += stairs.valid() ? 1 : 0;
    for (int64_t h = 0; h < 80 && stairs.valid(); ++h) {
      const auto at = [&](SizeId symbol) { return std::optional(symbol == Named("h") ? h : 5); };
      const bool holds = algebra_.Evaluate(condition, at) == Truth::kYes;
      ASSERT_EQ(algebra_.Evaluate(stairs, at), algebra_.Evaluate(holds ? then : otherwise, at))
          << Text(condition) << ": " << Text(then);
      ASSERT_EQ(algebra_.Evaluate(WithFewerStairs(table_, then), at), algebra_.Evaluate(then, at));
    }
  }
  EXPECT_GT(found, 150);
}

}  // namespace
}  // namespace anfer::analysis
