#include "test/analysis/symbolic/formulas.h"

namespace anfer::analysis {
namespace {

TEST_F(FormulaTest, OddNamesStandInParenthesesExceptAlone) {
  const SizeId odd = table_.OfSymbol({.name = "f(x) + 1"});
  EXPECT_EQ(Text(odd), "f(x) + 1");
  EXPECT_EQ(Text(algebra_.Mul(odd, SmallSize(2))), "2*(f(x) + 1)");
  const auto resolve = [&](std::string_view name) { return name == "f(x) + 1" ? odd : SizeId{}; };
  EXPECT_EQ(ParseSize(algebra_, "f(x) + 1", resolve).id, odd);
  EXPECT_EQ(ParseSize(algebra_, "3*(f(x) + 1) - 2*(f(x) + 1)", resolve).id, odd);
}

TEST_F(FormulaTest, NoFormulaPrintsAsAnInputsName) {
  const Naming naming = {
      .is_taken = [](std::string_view t) { return t == "p + s" || t == "p + 1"; }};
  EXPECT_EQ(FormatSize(table_, Size("p + s"), naming), "s + p");
  EXPECT_EQ(FormatSize(table_, Size("p + 1"), naming), "p + 1 + 0");
  EXPECT_EQ(FormatSize(table_, Size("(p + 1) // 2"), naming), "(p + 1 + 0) // 2");
}

TEST_F(FormulaTest, OnnxFilesSpellBroadcastWithMinAndMax) {
  EXPECT_EQ(FormatSize(table_, Size("c // broadcast(a, b)"), {}, Spelling::kOnnx),
            "c // (max(a, b)*min(a, b, 1))");
}

TEST_F(FormulaTest, ErrorsHaveAColumn) {
  const auto error = [&](const std::string& text) {
    const auto parsed = ParseCondition(algebra_, text, [&](std::string_view name) {
      return name == "n" ? Named(name) : SizeId{};
    });
    return parsed.error ? std::to_string(parsed.error->column) + ": " + parsed.error->message : "";
  };
  EXPECT_EQ(error("n + m > 1"), "5: no size is named 'm'");
  EXPECT_EQ(error("n / 2 > 1"), "3: sizes are integers: divide with '//'");
  EXPECT_EQ(error("n = 2"), "3: compare with '=='");
  EXPECT_EQ(error("n + 1"), "1: expected a comparison, such as 'n <= 8'");
  EXPECT_EQ(error("n % 0 == 1"),
            "1: this formula is undefined, overflows, or has more than 400 parts; --max-formula "
            "raises the limit");
  EXPECT_EQ(error("n < 99999999999999999999"), "5: this number does not fit in 64 bits");
  EXPECT_EQ(error("(n < 2"), "7: expected ')'");
  EXPECT_EQ(error(""), "1: expected a name or a number");
  EXPECT_EQ(error(std::string(100000, '(')), "102: formulas nest at most 100 deep");
}

}  // namespace
}  // namespace anfer::analysis
