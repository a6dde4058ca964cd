#pragma once

// The language's operators, and their types.

#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "anfer/operator.h"

namespace tiny {

struct Row {
  const char* name;
  const char* operands;  // An `i` for an integer, and an `a` for an array.
  const char* result;
  bool may_fail;
};

inline constexpr std::array<Row, 13> kRows = {{
    {"Plus", "ii", "i64", true},
    {"Minus", "ii", "i64", true},
    {"Times", "ii", "i64", true},
    {"Less", "ii", "bool", false},
    {"Fill", "ii", "i64[?]", true},
    {"Length", "a", "i64", false},
    {"Check", "ai", "i64", true},
    {"Get", "ai", "i64", false},
    {"Set", "aii", "i64[?]", false},
    // These give their first operand, and say how it compares with the second.
    {"Below", "ii", "i64", false},
    {"Above", "ii", "i64", false},
    {"AtMost", "ii", "i64", false},
    {"AtLeast", "ii", "i64", false},
}};

inline std::vector<anfer::Operand> Infer(const Row& row, anfer::RuleCall& call) {
  using Kind = anfer::Type::Kind;
  std::string given;
  for (const anfer::Operand& input : call.inputs()) {
    const Kind kind = input.type.value_or(anfer::Type()).kind;
    given += kind == Kind::kScalar ? 'i' : kind == Kind::kTensor ? 'a' : '?';
  }
  if (given != row.operands)
    throw std::runtime_error(std::string("wrong operands for ") + row.name);
  return {anfer::Type::Parse(row.result)};
}

inline void AddDialect(anfer::Rules& rules) {
  for (const Row& row : kRows) {
    const std::string name = std::string("tiny::") + row.name;
    rules.Add(name, [row](anfer::RuleCall& call) { return Infer(row, call); });
    rules.SetTraits(name, {.is_pure = true, .may_fail = row.may_fail});
  }
}

}  // namespace tiny
