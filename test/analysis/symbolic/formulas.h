#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/format.h"
#include "analysis/symbolic/parse.h"

namespace anfer::analysis {

// Formulas from text and back. Every plain name is a size.
class FormulaTest : public testing::Test {
 protected:
  SizeId Named(std::string_view name) {
    return IsPlainName(name) ? table_.OfSymbol({.name = name}) : SizeId{};
  }

  SizeId Size(std::string_view text) {
    const auto parsed = ParseSize(algebra_, text, [&](std::string_view n) { return Named(n); });
    EXPECT_FALSE(parsed.error.has_value()) << text;
    return parsed.id;
  }

  ConditionId Condition(std::string_view text) {
    const auto parsed =
        ParseCondition(algebra_, text, [&](std::string_view n) { return Named(n); });
    EXPECT_FALSE(parsed.error.has_value()) << text;
    return parsed.id;
  }

  Algebra Given(std::string_view fact) { return algebra_.With(Condition(fact)); }
  std::string Text(SizeId size) const { return FormatSize(table_, size); }
  std::string Text(ConditionId condition) const { return FormatCondition(table_, condition); }

  SizeTable table_;
  Algebra algebra_{table_};
};

}  // namespace anfer::analysis
