#include "ir/spelling.h"

#include <fmt/format.h>

namespace anfer::ir {

std::string SpellFloat(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string SpellDim(const Dim& dim) {
  if (dim.kind == Dim::Kind::kUnknown) return "?";
  return dim.kind == Dim::Kind::kNumber ? std::to_string(dim.number) : dim.text;
}

std::string SpellType(const Type& type, const TypeStyle& style) {
  using Kind = Type::Kind;
  std::string dtype(type.dtype == DType::kUnknown ? "?" : style.dtype(type.dtype));
  std::string parts;
  for (const Dim& dim : type.dims) parts += (parts.empty() ? "" : ", ") + style.dim(dim);
  for (const Type& child : type.children) {
    parts += (parts.empty() ? "" : ", ") + SpellType(child, style);
  }
  if (type.kind > Kind::kTuple && parts.empty()) parts = "any";
  switch (type.kind) {
    case Kind::kScalar:
      return dtype;
    case Kind::kTensor:
    case Kind::kSparseTensor:
      return fmt::format("{}{}[{}]", type.kind == Kind::kTensor ? "" : "sparse ", dtype,
                         type.has_rank ? parts : "*");
    case Kind::kTuple:
      return "(" + parts + ")";
    case Kind::kList:
      return "list<" + parts + ">";
    case Kind::kOptional:
      return "optional<" + parts + ">";
    case Kind::kMap:
      return fmt::format("map<{}, {}>", dtype, parts);
    case Kind::kReference:
      return "ref<" + parts + ">";
    default:
      return "any";
  }
}

}  // namespace anfer::ir
