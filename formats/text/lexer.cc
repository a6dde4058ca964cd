#include "formats/text/lexer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace anfer::formats::text {
namespace {

constexpr std::string_view kMarks = "()[]{}<>,:=?*#~";

bool IsDigit(char character) { return character >= '0' && character <= '9'; }
bool IsLineEnd(char character) { return character == '\n' || character == '\r'; }

bool StartsWord(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         character == '_';
}

}  // namespace

bool IsNameCharacter(char character) {
  return StartsWord(character) || IsDigit(character) || character == '.';
}

bool IsWord(std::string_view text) {
  return !text.empty() && StartsWord(text[0]) && text != "inf" && text != "nan" &&
         std::all_of(text.begin(), text.end(), IsNameCharacter);
}

std::string Quote(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return '"' + ir::Printable(escaped) + '"';
}

Lexer::Lexer(const ir::Module& module, ir::SourceId source)
    : module_(module), source_(source), text_(module[source].text) {
  Scan();
}

char Lexer::CharacterAfter() const {
  const size_t next = text_.find_first_not_of(" \t", at_);
  return next == std::string_view::npos ? '\0' : text_[next];
}

const Token& Lexer::Take() {
  std::swap(previous_, current_);
  Scan();
  return previous_;
}

void Lexer::Expect(std::string_view spelling) {
  if (!Accept(spelling)) Unexpected(fmt::format("'{}'", spelling));
}

const Token& Lexer::Expect(TokenKind kind, std::string_view what) {
  if (!At(kind)) Unexpected(what);
  return Take();
}

int64_t Lexer::ExpectInteger(std::string_view what, int64_t lowest, int64_t highest) {
  const Token& token = Expect(TokenKind::kInteger, what);
  int64_t number = 0;
  const char* end = token.text.data() + token.text.size();
  if (std::from_chars(token.text.data(), end, number).ec != std::errc() || number < lowest ||
      number > highest) {
    Fail(token, fmt::format("{} must lie between {} and {}", what, lowest, highest));
  }
  return number;
}

std::string_view Lexer::TakeFormula() {
  const size_t start = current_.offset;
  size_t end = start;
  for (int depth = 0; end < text_.size() && !IsLineEnd(text_[end]); ++end) {
    if (depth <= 0 && (text_[end] == ',' || text_[end] == ']')) break;
    depth += static_cast<int>(text_[end] == '(') - static_cast<int>(text_[end] == ')');
  }
  std::string_view formula = text_.substr(start, end - start);
  formula = formula.substr(0, formula.find_last_not_of(" \t") + 1);
  if (formula.empty()) Unexpected("a size");
  current_.length = formula.size();
  at_ = end;
  Take();
  return formula;
}

ir::Location Lexer::Since(const Token& first) const {
  return {source_, first.line, first.offset, previous_.offset + previous_.length - first.offset};
}

void Lexer::Fail(const Token& token, std::string message, std::string code) const {
  throw ir::InputError(
      std::move(code),
      module_.PlaceOf(ir::Location{source_, token.line, token.offset, token.length}),
      std::move(message));
}

void Lexer::Unexpected(std::string_view expected) const {
  constexpr size_t kShownBytes = 40;
  if (At(TokenKind::kEnd)) Fail(previous_, fmt::format("expected {}, but the text ends", expected));
  Fail(current_,
       fmt::format("expected {}, found '{}'", expected,
                   text_.substr(current_.offset, std::min<size_t>(current_.length, kShownBytes))));
}

void Lexer::FailHere(std::string message) const {
  Fail({.line = line_, .offset = static_cast<uint32_t>(at_), .length = 1}, std::move(message));
}

void Lexer::SkipBlanks() {
  while (at_ < text_.size()) {
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("//")) {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    } else if (IsLineEnd(rest[0])) {
      at_ += rest.starts_with("\r\n") ? 2 : 1;
      ++line_;
    } else if (rest[0] == ' ' || rest[0] == '\t') {
      ++at_;
    } else {
      return;
    }
  }
}

void Lexer::Scan() {
  SkipBlanks();
  current_.text.clear();
  current_.line = line_;
  current_.offset = at_;
  const std::string_view rest = text_.substr(at_);
  const auto scan_name = [&] {
    while (at_ < text_.size() && IsNameCharacter(text_[at_])) current_.text += text_[at_++];
  };
  if (rest.empty()) {
    current_.kind = TokenKind::kEnd;
  } else if (rest[0] == '%' || rest[0] == '@') {
    current_.kind = text_[at_++] == '%' ? TokenKind::kValue : TokenKind::kGraph;
    if (rest.substr(1).starts_with('"')) {
      ScanQuoted();
    } else {
      scan_name();
      if (current_.text.empty()) FailHere(fmt::format("expected a name after '{}'", rest[0]));
    }
  } else if (rest[0] == '"') {
    current_.kind = TokenKind::kString;
    ScanQuoted();
  } else if (StartsWord(rest[0]) || rest.starts_with("-inf") || rest.starts_with("-nan")) {
    if (rest[0] == '-') current_.text += text_[at_++];
    scan_name();
    current_.kind = IsWord(current_.text) ? TokenKind::kWord : TokenKind::kFloat;
  } else if (IsDigit(rest[0]) || (rest.size() > 1 && rest[0] == '-' && IsDigit(rest[1]))) {
    ScanNumber();
  } else {
    // Any other character is a mark, since a formula may start with it.
    current_.kind = TokenKind::kMark;
    current_.text = rest.substr(0, rest.starts_with("->") || rest.starts_with("::") ? 2 : 1);
    at_ += current_.text.size();
    const bool is_known = kMarks.find(rest[0]) != std::string_view::npos;
    while (!is_known && at_ < text_.size() && (text_[at_] & 0xc0) == 0x80) ++at_;
  }
  current_.length = at_ - current_.offset;
}

void Lexer::ScanQuoted() {
  for (++at_; at_ < text_.size() && !IsLineEnd(text_[at_]); ++at_) {
    if (text_[at_] == '"') {
      ++at_;
      return;
    }
    if (text_[at_] != '\\') {
      current_.text += text_[at_];
      continue;
    }
    const std::string_view escape = text_.substr(at_ + 1, 3);
    const size_t simple = std::string_view("nt\"\\").find(escape.empty() ? '?' : escape[0]);
    uint8_t byte = 0;
    if (simple != std::string_view::npos) {
      current_.text += "\n\t\"\\"[simple];
      ++at_;
    } else if (escape.size() == 3 && escape[0] == 'x' &&
               std::from_chars(escape.data() + 1, escape.data() + 3, byte, 16).ptr ==
                   escape.data() + 3) {
      current_.text += static_cast<char>(byte);
      at_ += 3;
    } else {
      FailHere(R"(unknown escape; the escapes are \n, \t, \", \\ and \xHH)");
    }
  }
  current_.length = at_ - current_.offset;
  Fail(current_, "the string does not end on its line");
}

void Lexer::ScanNumber() {
  current_.kind = TokenKind::kInteger;
  do {
    const char character = text_[at_++];
    current_.text += character;
    if (character == '.' || character == 'e' || character == 'E') {
      current_.kind = TokenKind::kFloat;
      const bool has_sign = at_ < text_.size() && (text_[at_] == '-' || text_[at_] == '+');
      if (character != '.' && has_sign) current_.text += text_[at_++];
    }
  } while (at_ < text_.size() &&
           (IsDigit(text_[at_]) || text_[at_] == '.' || text_[at_] == 'e' || text_[at_] == 'E'));
}

}  // namespace anfer::formats::text
