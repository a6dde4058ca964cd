#include "formats/text/call_count.h"

#include <algorithm>

#include "formats/text/lexer.h"

namespace anfer::formats::text {
namespace {

size_t EndOfLine(std::string_view text, size_t at) {
  return std::min(text.find_first_of("\r\n", at), text.size());
}

size_t EndOfString(std::string_view text, size_t quote) {
  size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

// The formulas of a shape hold parentheses, and names of any characters within those. Where a
// comment or a string may start, the rest of the line is taken to belong to the shape too.
size_t EndOfShape(std::string_view text, size_t bracket) {
  int depth = 0;
  for (size_t at = bracket + 1; at < text.size(); ++at) {
    if (text[at] == '"' || text.substr(at).starts_with("//")) at = EndOfLine(text, at);
    if (at == text.size() || (text[at] == ']' && depth <= 0)) return at;
    if (text[at] == '(') ++depth;
    if (text[at] == ')') --depth;
    if (text[at] == '\n' || text[at] == '\r' || (text[at] == '[' && depth < 0)) depth = 0;
  }
  return text.size();
}

uint32_t LineAt(std::string_view text, size_t offset) {
  uint32_t line = 1;
  for (size_t at = 0; at < offset; ++at)
    line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n') ? 1 : 0;
  return line;
}

}  // namespace

// Outside shapes, a parenthesis that follows a name or another call opens a call, a returned tuple
// or the parameters of a graph.
std::optional<ir::Location> FindCallPast(std::string_view text, uint32_t limit) {
  int64_t calls = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '"':
        at = EndOfString(text, at);
        break;
      case '/':
        at = EndOfLine(text, at);
        break;
      case '[':
        at = EndOfShape(text, at);
        break;
      case 'g':
        calls -= text.substr(at).starts_with("graph") ? 1 : 0;
        break;
      case '(':
        if (at > 0 && (IsNameCharacter(text[at - 1]) || text[at - 1] == ')') && ++calls > limit)
          return ir::Location{{}, LineAt(text, at), static_cast<uint32_t>(at), 1};
        break;
      default:
        break;
    }
  }
  return std::nullopt;
}

}  // namespace anfer::formats::text
