#pragma once

// Numbers and types as text, for programs, reports and messages alike.

#include <string>
#include <string_view>

#include "ir/type.h"

namespace anfer::ir {

// The shortest text that reads back as the number. It never looks like an integer.
std::string SpellFloat(double number);

// "?" if it is unknown. A name is not quoted.
std::string SpellDim(const Dim& dim);

struct TypeStyle {
  std::string_view (*dtype)(DType) = LongName;
  std::string (*dim)(const Dim&) = SpellDim;
};

// "list<float32[batch, 3]>"
std::string SpellType(const Type& type, const TypeStyle& style = {});

}  // namespace anfer::ir
