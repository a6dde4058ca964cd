#include <absl/strings/charconv.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstring>

#include "formats/text/literals.h"
#include "platform/compiler.h"

namespace anfer::formats::text {
namespace {

using ir::DType;

// Longer tensors print as raw bytes, which are shorter and quicker.
constexpr int64_t kMaxListedElements = 64;

template <typename T>
T ReadNumber(Lexer& lexer) {
  if (!lexer.At(TokenKind::kInteger) && !lexer.At(TokenKind::kFloat)) lexer.Unexpected("a number");
  const Token& token = lexer.Take();
  const char* end = token.text.data() + token.text.size();
  T number{};
  // Apple's library reads only integers.
  const auto read = [&] {
    if constexpr (std::is_floating_point_v<T>) {
      return absl::from_chars(token.text.data(), end, number);
    } else {
      return std::from_chars(token.text.data(), end, number);
    }
  }();
  if (read.ec != std::errc() || read.ptr != end) {
    lexer.Fail(token, fmt::format("{} is not a number of this type", token.text));
  }
  if constexpr (std::is_floating_point_v<T>) {
    // MinGW's NaN is negative.
    if (std::isnan(number)) return std::copysign(number, token.text[0] == '-' ? T{-1} : T{1});
  }
  return number;
}

template <typename T>
void Append(std::string& bytes, T number, size_t size = sizeof(T)) {
  bytes.append(reinterpret_cast<const char*>(&number), size);
}

bool HasElementSyntax(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kBool ||
         dtype == DType::kString || (ir::IsInteger(dtype) && ir::BitWidth(dtype) >= 8);
}

void ReadElement(Lexer& lexer, DType dtype, std::string& bytes) {
  if (dtype == DType::kFloat32) return Append(bytes, ReadNumber<float>(lexer));
  if (dtype == DType::kFloat64) return Append(bytes, ReadNumber<double>(lexer));
  if (dtype == DType::kUInt64) return Append(bytes, ReadNumber<uint64_t>(lexer));
  if (dtype == DType::kString) {
    const std::string& text = lexer.Expect(TokenKind::kString, "a string").text;
    Append(bytes, static_cast<uint32_t>(text.size()));
    bytes += text;
  } else if (dtype == DType::kBool) {
    if (!lexer.At("true") && !lexer.At("false")) lexer.Unexpected("true or false");
    bytes += static_cast<char>(lexer.Take().text == "true");
  } else {
    const ir::IntegerLimits limits = ir::LimitsOf(dtype);
    Append(bytes, lexer.ExpectInteger("an element", limits.lowest, limits.highest),
           ir::BitWidth(dtype) / 8);
  }
}

std::string ReadRaw(Lexer& lexer, DType dtype, int64_t count) {
  const Token& token = lexer.Expect(TokenKind::kString, "the bytes in hexadecimal");
  const platform::Int128 size =
      (static_cast<platform::Int128>(count) * ir::BitWidth(dtype) + 7) / 8;
  if (ir::BitWidth(dtype) == 0 || size * 2 != static_cast<platform::Int128>(token.text.size())) {
    lexer.Fail(token, "the number of bytes does not match the tensor's type and shape");
  }
  std::string bytes(token.text.size() / 2, '\0');
  for (size_t at = 0; at < bytes.size(); ++at) {
    const char* digits = token.text.data() + 2 * at;
    uint8_t byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
      lexer.Fail(token, "expected hexadecimal digits");
    }
    bytes[at] = static_cast<char>(byte);
  }
  return bytes;
}

std::string SpellRaw(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = " raw \"";
  for (const char byte : bytes) {
    text += kDigits[static_cast<uint8_t>(byte) >> 4];
    text += kDigits[byte & 0xf];
  }
  return text + '"';
}

std::string SpellStrings(std::string_view bytes) {
  std::vector<std::string_view> strings;
  for (uint32_t length = 0; bytes.size() >= sizeof length;) {
    std::memcpy(&length, bytes.data(), sizeof length);
    strings.push_back(bytes.substr(sizeof length, length));
    bytes.remove_prefix(sizeof length + strings.back().size());
  }
  return "{" + Joined(strings, Quote) + "}";
}

std::string SpellContents(const ir::TensorLiteral& tensor) {
  if (tensor.dtype == DType::kString) return SpellStrings(tensor.bytes);
  const int64_t count = tensor.ElementCount();
  if (!HasElementSyntax(tensor.dtype) || count > kMaxListedElements) return SpellRaw(tensor.bytes);
  std::string text;
  for (int64_t index = 0; index < count; ++index) {
    if (index > 0) text += ", ";
    if (const std::optional<double> real = tensor.FloatAt(index)) {
      if (std::isnan(*real)) return SpellRaw(tensor.bytes);  // Keeps the payload.
      text += tensor.dtype == DType::kFloat32 ? fmt::format("{}", static_cast<float>(*real))
                                              : fmt::format("{}", *real);
    } else if (tensor.dtype == DType::kBool) {
      text += tensor.IntegerAt(index) != 0 ? "true" : "false";
    } else if (tensor.dtype == DType::kUInt64) {
      text += std::to_string(static_cast<uint64_t>(tensor.IntegerAt(index)));
    } else {
      text += std::to_string(tensor.IntegerAt(index));
    }
  }
  return "{" + text + "}";
}

}  // namespace

double ReadFloat(Lexer& lexer) { return ReadNumber<double>(lexer); }

bool AtTensor(const Lexer& lexer) {
  return lexer.At(TokenKind::kWord) && lexer.CharacterAfter() == '[' &&
         ir::ParseDType(lexer.peek().text).has_value();
}

ir::TensorLiteral ReadTensor(Lexer& lexer, ir::Module& module) {
  if (!AtTensor(lexer)) lexer.Unexpected("a tensor such as f32[2]{1, 2}");
  const Token first = lexer.Take();
  const DType dtype = ir::ParseDType(first.text).value_or(DType::kUnknown);
  std::vector<int64_t> dims;
  lexer.Expect("[");
  lexer.List("]", [&] { dims.push_back(lexer.ExpectInteger("a size", 0)); });
  const std::optional<int64_t> count = ir::CheckedElementCount(dims);
  if (!count) lexer.Fail(first, "the tensor has more elements than int64 can count");

  std::string bytes;
  if (lexer.Accept("raw")) {
    bytes = ReadRaw(lexer, dtype, *count);
  } else {
    if (!HasElementSyntax(dtype)) lexer.Unexpected("'raw' and the bytes of this type's elements");
    int64_t given = 0;
    lexer.Expect("{");
    lexer.List("}", [&] {
      ReadElement(lexer, dtype, bytes);
      ++given;
    });
    if (given != *count) {
      lexer.Fail(first,
                 fmt::format("the shape holds {} elements, but {} are given", *count, given));
    }
  }
  return {dtype, module.Save(dims), module.Save(bytes)};
}

std::string Spell(const ir::TensorLiteral& tensor, const ir::Module& module) {
  std::string storage;
  return fmt::format("{}[{}]{}", ir::ShortName(tensor.dtype),
                     Joined(tensor.dims, [](int64_t dim) { return std::to_string(dim); }),
                     SpellContents(module.Load(tensor, storage)));
}

}  // namespace anfer::formats::text
