#include "analysis/symbolic/periodic_set.h"
#include "test/analysis/symbolic/formulas.h"

namespace anfer::analysis {
namespace {

using Pairs = std::initializer_list<std::pair<const char*, const char*>>;

TEST_F(FormulaTest, EqualSizesLookEqual) {
  for (const auto& [text, simplest] : Pairs{
           {"(2*n + 1) // 2", "n"},
           {"n // 2 // 2", "n // 4"},
           {"(a*b*64) // (a*b)", "64"},
           {"(a*c + b*c)*6 // (2*a + 2*b)", "3*c"},
           {"(a*b) % (a*4)", "a*b - 4*a*(b // 4)"},
           {"((n - 1) // 2 + 1 - 1) // 2 + 1", "(n + 3) // 4"},
           {"t + (4 - t % 4) % 4", "4*((t + 3) // 4)"},
           {"-(-n // 3)", "(n + 2) // 3"},
           {"n % 8 % 4", "n % 4"},
           {"-n % 3", "-n % 3"},
           {"n*3 // 4", "3*n // 4"},
           {"w*5 // 2", "5*w // 2"},
           {"max(max(n - 1, 0) - 1, 0)", "max(n - 2, 0)"},
           {"m - min(n, m)", "max(m - n, 0)"},
           {"min(a, b) + max(a, b)", "a + b"},
           {"max(a, max(c, b))", "max(a, b, c)"},
           {"min(2*a + 2, 2*b + 2)", "2*min(a, b) + 2"},
           {"min(n, n // 2)", "n // 2"},
           {"min(min(n, 4), min(n, 6))", "min(n, 4)"},
           {"n*min(n, 1)", "n"},
           {"broadcast(b, broadcast(a, b), 1)", "broadcast(a, b)"},
           {"broadcast(n, 4)", "4"},
           {"broadcast(n, 2*m)", "2*m"},
           {"broadcast(n, min(n, 512))", "n"},
       }) {
    EXPECT_EQ(Text(Size(text)), simplest) << text;
    EXPECT_EQ(Size(text), Size(simplest)) << text;
  }
}

TEST_F(FormulaTest, ConditionsAreAboutTheSymbols) {
  for (const auto& [text, simplest] : Pairs{
           {"min(s, 512) == s", "s <= 512"},
           {"(h - 3) // 2 + 1 >= 1", "h >= 3"},
           {"b*s == 0", "b == 0 or s == 0"},
           {"b*s*6 == b*t*6", "b == 0 or s == t"},
           {"32*(h // 32) == h", "h % 32 == 0"},
           {"h % 4 > 0", "h % 4 != 0"},
           {"2*n == 2*m + 1", "False"},
           {"n % 5 < 5", "True"},
           {"3 <= n <= 3", "n == 3"},
           {"not (n < 3 or n < 5)", "n >= 5"},
           {"p + s == t", "t == p + s"},
       }) {
    EXPECT_EQ(Text(Condition(text)), simplest) << text;
  }
}

TEST_F(FormulaTest, FactsSimplify) {
  EXPECT_EQ(Text(Given("s <= 512").Simplify(Size("min(s, 512)"))), "s");
  EXPECT_EQ(Text(Given("t == p + s").Simplify(Size("broadcast(t, p + s)"))), "p + s");
  EXPECT_EQ(Text(Given("h % 32 == 0").Simplify(Size("2*((h + 31) // 32)"))), "h // 16");
  EXPECT_EQ(Text(Given("h % 16 <= 1").Simplify(Size("4*(h // 16)"))), "h // 4");
  EXPECT_EQ(Text(Given("n >= 1 and (n == 0 or m == 4)").Simplify(Size("m + n"))), "n + 4");
  EXPECT_EQ(Given("a <= b and b <= c").IsLessEqual(Size("a"), Size("c")), Truth::kYes);
  EXPECT_EQ(Given("h % 32 == 0").Decide(Condition("h % 8 == 0")), Truth::kYes);
  EXPECT_EQ(Given("h % 8 == 0").Decide(Condition("h % 32 == 0")), Truth::kUnknown);
  EXPECT_TRUE(Given("h % 2 == 0 and h % 4 == 1").IsContradictory());
}

TEST_F(FormulaTest, ASymbolStaysBelowItsLimit) {
  const SizeId count = table_.OfSymbol(
      {.kind = Symbol::Kind::kFresh, .at_most = Size("a*b"), .name = "nonzero_count"});
  EXPECT_EQ(algebra_.Min(count, Size("a*b + 1")), count);
  EXPECT_TRUE(table_.HasLocal(algebra_.Add(count, Size("a"))));
  EXPECT_FALSE(table_.HasLocal(Size("a")));
}

TEST_F(FormulaTest, OverflowAndGrowthGiveTheInvalidSize) {
  const SizeId largest = table_.Constant(INT64_MAX);
  EXPECT_FALSE(algebra_.Add(largest, SmallSize(1)).valid());
  EXPECT_FALSE(algebra_.Mul(Size("2*n"), largest).valid());
  EXPECT_FALSE(algebra_.FloorDiv(table_.Constant(INT64_MIN), SmallSize(-1)).valid());
  EXPECT_FALSE(algebra_.Mod(Size("n"), SmallSize(0)).valid());
  SizeId power = Size("a + b + c");
  for (int step = 0; step < 6; ++step) power = algebra_.Mul(power, power);
  EXPECT_FALSE(power.valid());
}

TEST_F(FormulaTest, PeriodicConditionsReadAsResidues) {
  for (const auto& [text, described] : Pairs{
           {"2*(h // 2) == h and 2*(h // 4) == h // 2 and h // 4 >= 1", "h >= 4 and h % 4 == 0"},
           {"2*((h + 31) // 32) == (h + 15) // 16", "h % 32 == 0 or h % 32 >= 17"},
           {"min(h, 512) == h or h == 1", "h <= 512"},
       }) {
    const auto set = PeriodicSet::Solve(table_, Condition(text), Size("h"), {.lower = 0});
    EXPECT_EQ(set ? Text(set->Describe(algebra_, Size("h"))) : "", described);
  }
}

}  // namespace
}  // namespace anfer::analysis
