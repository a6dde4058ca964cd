#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/text/literals.h"
#include "ir/spelling.h"

namespace anfer::formats::text {
namespace {

template <typename Read>
auto ReadList(Lexer& lexer, const Read& read) {
  std::vector<decltype(read())> items;
  lexer.List("]", [&] { items.push_back(read()); });
  return items;
}

ir::AttributeValue ReadValue(Lexer& lexer, ir::Module& module) {
  const auto integer = [&] { return lexer.ExpectInteger("an integer"); };
  const auto real = [&] { return static_cast<float>(ReadFloat(lexer)); };
  const auto string = [&] { return lexer.Expect(TokenKind::kString, "a string").text; };
  const auto tensor = [&] { return ReadTensor(lexer, module); };

  if (lexer.At(TokenKind::kInteger)) return integer();
  if (lexer.At(TokenKind::kFloat)) return real();
  if (lexer.At(TokenKind::kString)) return string();
  if (AtTensor(lexer)) return tensor();
  if (lexer.Accept("type")) return ReadType(lexer);
  std::string kind;
  if (lexer.At("floats") || lexer.At("strings") || lexer.At("tensors")) {
    kind = lexer.Take().text;
  } else if (!lexer.At("[")) {
    const std::optional<ir::DType> dtype = ir::ParseDType(lexer.peek().text);
    if (!dtype) lexer.Unexpected("an attribute's value");
    lexer.Take();
    return static_cast<int64_t>(*dtype);
  }
  lexer.Expect("[");
  if (kind == "floats" || lexer.At(TokenKind::kFloat)) return ReadList(lexer, real);
  if (kind == "strings" || lexer.At(TokenKind::kString)) return ReadList(lexer, string);
  if (kind == "tensors" || AtTensor(lexer)) return ReadList(lexer, tensor);
  return ReadList(lexer, integer);
}

struct ValueSpeller {
  const ir::Module& module;

  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(const std::string& text) const { return Quote(text); }
  std::string operator()(const ir::TensorLiteral& tensor) const { return Spell(tensor, module); }
  std::string operator()(const ir::Type& type) const { return "type " + Spell(type); }

  // The shortest digits, unless reading them as a double would round to another float.
  std::string operator()(float number) const {
    const double shortest = std::strtod(fmt::format("{}", number).c_str(), nullptr);
    return ir::SpellFloat(static_cast<float>(shortest) == number ? shortest : number);
  }

  template <typename T>
  std::string operator()(const std::vector<T>& items) const {
    if (!items.empty() || std::is_same_v<T, int64_t>) return "[" + Joined(items, *this) + "]";
    if (std::is_same_v<T, float>) return "floats[]";
    return std::is_same_v<T, std::string> ? "strings[]" : "tensors[]";
  }
};

}  // namespace

std::vector<ir::Attribute> ReadAttributes(Lexer& lexer, ir::Module& module) {
  std::vector<ir::Attribute> attributes;
  lexer.Expect("{");
  lexer.List("}", [&] {
    std::string name = ReadName(lexer, "an attribute's name");
    if (std::any_of(attributes.begin(), attributes.end(),
                    [&](const ir::Attribute& other) { return other.name == name; })) {
      lexer.Fail(lexer.previous(), fmt::format("attribute '{}' is given twice", name));
    }
    lexer.Expect("=");
    attributes.push_back({std::move(name), ReadValue(lexer, module)});
  });
  return attributes;
}

std::string Spell(const std::vector<ir::Attribute>& attributes, const ir::Module& module) {
  const auto spell = [&](const ir::Attribute& attribute) {
    return SpellName(attribute.name) + " = " + std::visit(ValueSpeller{module}, attribute.value);
  };
  return "{" + Joined(attributes, spell) + "}";
}

}  // namespace anfer::formats::text
