#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/axis_map.h"

namespace anfer::detail {

// An axis map as a user wrote it. docs/registry.md gives the notation. What does not fit throws the
// error "bad-axis-map".
class ParsedAxisMap {
 public:
  // Nothing for an operand that is left out.
  using Shapes = std::vector<std::optional<std::vector<SymbolicSize>>>;

  ParsedAxisMap(std::string op, std::string text);

  // The map of one application.
  AxisMap For(const Shapes& operands, const Shapes& results) const;

 private:
  // The letters of each axis, or "..." for any number of axes.
  using Term = std::vector<std::string>;
  class Binding;

  [[noreturn]] void Refuse(std::string_view problem) const;
  std::vector<Term> ReadTerms(std::string_view text) const;

  std::string op_;
  std::string text_;
  std::vector<Term> operands_;
  std::vector<Term> results_;
  std::string reduced_;
  std::string mixed_;
};

}  // namespace anfer::detail
