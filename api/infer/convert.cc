#include "api/convert.h"

#include <fmt/core.h>

#include <utility>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/format.h"
#include "analysis/symbolic/parse.h"

namespace anfer::detail {
namespace {

static_assert(static_cast<int>(DType::kInt2) + 1 == ir::kDTypeCount);
static_assert(static_cast<int>(Type::Kind::kReference) ==
              static_cast<int>(ir::Type::Kind::kReference));

bool ReadsAsFormula(const std::string& text) {
  analysis::SizeTable table;
  const auto any_name = [&](std::string_view name) {
    return analysis::IsPlainName(name) ? table.OfSymbol({.name = name}) : analysis::SizeId{};
  };
  return !analysis::ParseSize(analysis::Algebra(table), text, any_name).error;
}

ir::Type TypeAt(const Type& type, int depth) {
  using Kind = Type::Kind;
  const bool holds_one = type.kind > Kind::kTuple;
  const bool is_tensor = type.kind == Kind::kTensor || type.kind == Kind::kSparseTensor;
  if (type.kind < Kind::kUnknown || type.kind > Kind::kReference || depth > ir::kMaxTypeDepth ||
      (type.kind != Kind::kTuple && type.items.size() != (holds_one ? 1 : 0))) {
    Fail("bad-type", "a type has the wrong number of items for its kind, or is nested too deeply");
  }
  ir::Type result{static_cast<ir::Type::Kind>(type.kind), ToInternal(type.dtype),
                  is_tensor && type.shape.has_value()};
  if (result.has_rank) {
    for (const Size& size : *type.shape) result.dims.push_back(ToInternal(size));
  }
  for (const Type& item : type.items) result.children.push_back(TypeAt(item, depth + 1));
  return result;
}

ir::DType DeclaredDType(const ir::Module& module, std::string_view input) {
  for (const ir::Parameter& parameter : module[module.entry()].parameters) {
    if (module[parameter.node].name == input && parameter.type.valid()) {
      return module[parameter.type].dtype;
    }
  }
  return ir::DType::kUnknown;
}

}  // namespace

Diagnostic ToPublic(const ir::Diagnostic& diagnostic) {
  std::string rendered = ir::Render(diagnostic);
  rendered.pop_back();
  return {diagnostic.severity == ir::Severity::kError,
          diagnostic.code,
          diagnostic.message,
          diagnostic.place.file,
          diagnostic.place.node,
          static_cast<int>(diagnostic.place.line),
          static_cast<int>(diagnostic.place.column),
          std::move(rendered)};
}

Size ToPublic(const ir::Dim& dim) {
  return dim.kind == ir::Dim::Kind::kNumber ? Size(dim.number) : Size(dim.text);
}

Type ToPublic(const ir::Type& type) {
  Type result{static_cast<Type::Kind>(type.kind), static_cast<DType>(type.dtype)};
  if (type.has_rank || type.kind == ir::Type::Kind::kScalar) result.shape.emplace();
  for (const ir::Dim& dim : type.dims) result.shape->push_back(ToPublic(dim));
  for (const ir::Type& child : type.children) result.items.push_back(ToPublic(child));
  return result;
}

ir::DType ToInternal(DType dtype) {
  const std::optional<ir::DType> known = ir::DTypeFromCode(static_cast<int>(dtype));
  if (!known) Fail("bad-type", fmt::format("{} is no element type", static_cast<int>(dtype)));
  return *known;
}

ir::Dim ToInternal(const Size& size) {
  using Kind = ir::Dim::Kind;
  if (!size.known() || size.text() == "?" || size.number().value_or(0) < 0) return {};
  if (size.number()) return {Kind::kNumber, *size.number()};
  const bool is_formula = !analysis::IsPlainName(size.text()) && ReadsAsFormula(size.text());
  return {is_formula ? Kind::kFormula : Kind::kName, 0, size.text()};
}

ir::Type ToInternal(const Type& type) { return TypeAt(type, 1); }

analysis::Options ToInternal(const Options& options, const ir::Module& module) {
  analysis::Options result{.facts = options.facts,
                           .may_assume = options.may_assume,
                           .trust_defaults = options.trust_defaults};
  for (const auto& [name, size] : options.dims) result.dims.emplace_back(name, size.text());
  for (const auto& [name, given] : options.inputs) {
    ir::Type type = ToInternal(given);
    if (type.kind == ir::Type::Kind::kTensor && type.dtype == ir::DType::kUnknown) {
      type.dtype = DeclaredDType(module, name);
    }
    result.inputs.emplace_back(name, std::move(type));
  }
  return result;
}

void Fail(std::string code, std::string message) {
  throw Error(ToPublic(ir::Diagnostic{.code = std::move(code), .message = std::move(message)}));
}

}  // namespace anfer::detail
