#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/text/literals.h"
#include "ir/spelling.h"

namespace anfer::formats::text {
namespace {

using Kind = ir::Type::Kind;

constexpr std::array<std::pair<std::string_view, Kind>, 4> kContainers = {{
    {"list", Kind::kList},
    {"optional", Kind::kOptional},
    {"map", Kind::kMap},
    {"ref", Kind::kReference},
}};

bool IsPlainName(std::string_view text) {
  return IsWord(text) && text.find('.') == std::string_view::npos;
}

ir::DType ReadDType(Lexer& lexer) {
  if (lexer.Accept("?")) return ir::DType::kUnknown;
  const Token& word = lexer.Expect(TokenKind::kWord, "a type");
  const std::optional<ir::DType> dtype = ir::ParseDType(word.text);
  if (!dtype) lexer.Fail(word, fmt::format("unknown type '{}'", word.text));
  return *dtype;
}

ir::Dim ReadDim(Lexer& lexer) {
  using DimKind = ir::Dim::Kind;
  if (lexer.At(TokenKind::kString)) return {.kind = DimKind::kName, .text = lexer.Take().text};
  if (lexer.Accept("?")) return {};
  const char after = lexer.CharacterAfter();
  if (lexer.At(TokenKind::kInteger) && (after == ',' || after == ']')) {
    return {.kind = DimKind::kNumber, .number = lexer.ExpectInteger("a size", 0)};
  }
  std::string formula(lexer.TakeFormula());
  std::replace(formula.begin(), formula.end(), '\t', ' ');
  return {.kind = IsPlainName(formula) ? DimKind::kName : DimKind::kFormula, .text = formula};
}

ir::Type ReadTypeAt(Lexer& lexer, int depth) {
  if (depth > ir::kMaxTypeDepth) {
    lexer.Fail(lexer.peek(), fmt::format("types nest at most {} deep", ir::kMaxTypeDepth), "limit");
  }
  ir::Type type;
  if (lexer.Accept("any")) return type;
  if (lexer.Accept("(")) {
    type.kind = Kind::kTuple;
    lexer.List(")", [&] { type.children.push_back(ReadTypeAt(lexer, depth + 1)); });
    return type;
  }
  for (const auto& [word, kind] : kContainers) {
    if (!lexer.Accept(word)) continue;
    type.kind = kind;
    lexer.Expect("<");
    if (kind == Kind::kMap) {
      type.dtype = ReadDType(lexer);
      lexer.Expect(",");
    }
    type.children.push_back(ReadTypeAt(lexer, depth + 1));
    lexer.Expect(">");
    return type;
  }
  const bool is_sparse = lexer.Accept("sparse");
  type.dtype = ReadDType(lexer);
  type.kind = Kind::kScalar;
  if (!is_sparse && !lexer.At("[")) return type;
  lexer.Expect("[");
  type.kind = is_sparse ? Kind::kSparseTensor : Kind::kTensor;
  type.has_rank = !lexer.Accept("*");
  if (type.has_rank) {
    lexer.List("]", [&] { type.dims.push_back(ReadDim(lexer)); });
  } else {
    lexer.Expect("]");
  }
  return type;
}

std::string SpellQuoted(const ir::Dim& dim) {
  const bool is_odd = dim.kind == ir::Dim::Kind::kName && !IsPlainName(dim.text);
  return is_odd ? Quote(dim.text) : ir::SpellDim(dim);
}

}  // namespace

ir::Type ReadType(Lexer& lexer) { return ReadTypeAt(lexer, 1); }

std::string Spell(const ir::Type& type) {
  return ir::SpellType(type, {ir::ShortName, SpellQuoted});
}

std::string SpellName(std::string_view name) {
  return IsWord(name) ? std::string(name) : Quote(name);
}

std::string ReadName(Lexer& lexer, std::string_view what) {
  return lexer.At(TokenKind::kString) ? lexer.Take().text
                                      : lexer.Expect(TokenKind::kWord, what).text;
}

}  // namespace anfer::formats::text
