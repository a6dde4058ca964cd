#pragma once

// Reads what format.h writes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "analysis/symbolic/size_id.h"

namespace anfer::analysis {

class Algebra;

struct FormulaError {
  uint32_t column = 0;  // From 1, in bytes.
  std::string message;
};

template <typename Id>
struct Parsed {
  Id id;  // Valid unless there is an error.
  std::optional<FormulaError> error;
};

// The size that a name stands for, or the invalid id if there is no such name. It is also asked
// about the whole text and about every text in parentheses, which may be names that are no
// identifiers: one that makes up sizes on demand should do so only if IsPlainName(name).
using NameResolver = absl::FunctionRef<SizeId(std::string_view name)>;

Parsed<SizeId> ParseSize(const Algebra& algebra, std::string_view text, NameResolver resolve);
// Comparisons, which may be chained, joined by `and`, `or` and `not`.
Parsed<ConditionId> ParseCondition(const Algebra& algebra, std::string_view text,
                                   NameResolver resolve);

}  // namespace anfer::analysis
