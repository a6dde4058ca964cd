#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/module.h"

namespace anfer::formats::text {

enum class TokenKind : uint8_t {
  kEnd,
  kWord,     // Relu, com.microsoft, f32
  kValue,    // %x
  kGraph,    // @f
  kInteger,  // -3
  kFloat,    // 1.5, -inf
  kString,
  kMark,  // Punctuation, "->" and "::".
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string text;  // Without sigil or quotes, its escapes resolved.
  uint32_t line = 1;
  uint32_t offset = 0;
  uint32_t length = 0;
};

// A cursor over the tokens of one source of a module. Throws ir::InputError.
class Lexer {
 public:
  Lexer(const ir::Module& module, ir::SourceId source);

  const Token& peek() const { return current_; }
  const Token& previous() const { return previous_; }
  // The first character after the next token that is no blank, or 0.
  char CharacterAfter() const;
  const Token& Take();

  // Whether the next token is this word or mark.
  bool At(std::string_view spelling) const {
    return (At(TokenKind::kWord) || At(TokenKind::kMark)) && current_.text == spelling;
  }
  bool At(TokenKind kind) const { return current_.kind == kind; }
  bool Accept(std::string_view spelling) {
    if (!At(spelling)) return false;
    Take();
    return true;
  }
  void Expect(std::string_view spelling);
  const Token& Expect(TokenKind kind, std::string_view what);
  int64_t ExpectInteger(std::string_view what, int64_t lowest = INT64_MIN,
                        int64_t highest = INT64_MAX);

  // Calls `item` for each of the comma-separated items before `close`, and takes `close`.
  template <typename Item>
  void List(std::string_view close, const Item& item) {
    while (!Accept(close)) {
      item();
      if (!Accept(",") && !At(close)) Unexpected("',' or '" + std::string(close) + "'");
    }
  }

  // Takes the text from the next token up to a ',' or ']' outside parentheses.
  std::string_view TakeFormula();

  // From the start of `first` to the end of the last token taken.
  ir::Location Since(const Token& first) const;
  [[noreturn]] void Fail(const Token& token, std::string message,
                         std::string code = "syntax") const;
  [[noreturn]] void Unexpected(std::string_view expected) const;

 private:
  void SkipBlanks();
  void Scan();
  void ScanQuoted();
  void ScanNumber();
  [[noreturn]] void FailHere(std::string message) const;

  const ir::Module& module_;
  ir::SourceId source_;
  std::string_view text_;
  size_t at_ = 0;
  uint32_t line_ = 1;
  Token current_;
  Token previous_;
};

bool IsNameCharacter(char character);
// Whether the text reads as one kWord.
bool IsWord(std::string_view text);
// In double quotes, with escapes for whatever a terminal or the lexer would not take as text.
std::string Quote(std::string_view text);

}  // namespace anfer::formats::text
