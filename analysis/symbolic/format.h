#pragma once

// Formulas and conditions as Python expressions.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "analysis/symbolic/size_id.h"

namespace anfer::analysis {

class SizeTable;

enum class Spelling : uint8_t {
  kReport,
  kOnnx,  // broadcast(a, b) is written with min and max.
};

struct Naming {
  // A symbol's name, without parentheses. If empty, Symbol::name is used.
  std::function<std::string(SizeId symbol)> name_of;
  // Whether an input has this name. No formula, or part of one in parentheses, prints as one.
  std::function<bool(std::string_view text)> is_taken;
};

// Terms are ordered by their text. What is invalid prints as "?".
std::string FormatSize(const SizeTable& table, SizeId size, const Naming& naming = {},
                       Spelling spelling = Spelling::kReport);
std::string FormatCondition(const SizeTable& table, ConditionId condition,
                            const Naming& naming = {});

// Whether a name can stand in a formula without parentheses.
bool IsPlainName(std::string_view name);

}  // namespace anfer::analysis
