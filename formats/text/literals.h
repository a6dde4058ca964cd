#pragma once

// The spelling of types, numbers, tensors and attributes, in both directions.

#include <string>
#include <vector>

#include "formats/text/lexer.h"
#include "ir/module.h"

namespace anfer::formats::text {

ir::Type ReadType(Lexer& lexer);
std::string Spell(const ir::Type& type);

double ReadFloat(Lexer& lexer);

bool AtTensor(const Lexer& lexer);
// Saves the tensor's dims and bytes in `module`.
ir::TensorLiteral ReadTensor(Lexer& lexer, ir::Module& module);
std::string Spell(const ir::TensorLiteral& tensor, const ir::Module& module);

// "{axis = 0, mode = "edge"}"
std::vector<ir::Attribute> ReadAttributes(Lexer& lexer, ir::Module& module);
std::string Spell(const std::vector<ir::Attribute>& attributes, const ir::Module& module);

// A word as it is, and any other text in quotes.
std::string SpellName(std::string_view name);
std::string ReadName(Lexer& lexer, std::string_view what);

// `spell(item)` for each item, separated by commas.
template <typename Items, typename SpellItem>
std::string Joined(const Items& items, const SpellItem& spell) {
  std::string text;
  const char* separator = "";
  for (const auto& item : items) {
    text += separator;
    text += spell(item);
    separator = ", ";
  }
  return text;
}

}  // namespace anfer::formats::text
