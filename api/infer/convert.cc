#include "api/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "analysis/dialects/numpy_joins.h"
#include "analysis/engine/inputs.h"
#include "analysis/rules/rule.h"
#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/format.h"
#include "api/infer/domains.h"
#include "api/infer/rules.h"
#include "ir/registry.h"

namespace anfer::detail {
namespace {

static_assert(static_cast<int>(DType::kFloat6E3M2) + 1 == ir::kDTypeCount);
static_assert(static_cast<int>(Type::Kind::kReference) ==
              static_cast<int>(ir::Type::Kind::kReference));

ir::Type TypeAt(const Type& type, int depth) {
  CheckItems(type, depth);
  const bool is_tensor = type.kind == Type::Kind::kTensor || type.kind == Type::Kind::kSparseTensor;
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

// Whether the bytes are exactly `count` strings, each behind its length.
bool HoldsStrings(std::string_view bytes, int64_t count) {
  for (uint32_t length = 0; count > 0 && bytes.size() >= sizeof length; --count) {
    std::memcpy(&length, bytes.data(), sizeof length);
    if (length > bytes.size() - sizeof length) return false;
    bytes.remove_prefix(sizeof length + length);
  }
  return count == 0 && bytes.empty();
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
          std::move(rendered),
          diagnostic.cause};
}

Size ToPublic(const ir::Dim& dim) {
  if (dim.kind == ir::Dim::Kind::kName) return Size::Named(dim.text);
  return dim.kind == ir::Dim::Kind::kNumber ? Size(dim.number) : Size(dim.text);
}

Type ToPublic(const ir::Type& type) {
  Type result{static_cast<Type::Kind>(type.kind), static_cast<DType>(type.dtype)};
  if (type.has_rank || type.kind == ir::Type::Kind::kScalar) result.shape.emplace();
  for (const ir::Dim& dim : type.dims) result.shape->push_back(ToPublic(dim));
  for (const ir::Type& child : type.children) result.items.push_back(ToPublic(child));
  return result;
}

Operator ToPublic(const ir::Primitive& primitive) {
  Operator op{primitive.QualifiedName(), {}, primitive.outputs, primitive.version};
  for (const ir::Attribute& attribute : primitive.attributes) {
    const auto add = [&]<typename T>(const T& value) {
      if constexpr (std::is_same_v<T, ir::TensorLiteral>) {
        op.attributes[attribute.name] = Tensor{static_cast<DType>(value.dtype),
                                               {value.dims.begin(), value.dims.end()},
                                               std::string(value.bytes)};
      } else if constexpr (std::is_same_v<T, ir::Type>) {
        op.attributes[attribute.name] = ToPublic(value);
      } else if constexpr (!std::is_same_v<T, std::vector<ir::TensorLiteral>>) {
        op.attributes[attribute.name] = value;
      }
    };
    std::visit(add, attribute.value);
  }
  return op;
}

ir::TensorLiteral ViewOf(const Tensor& tensor) {
  return ViewOf(TensorView{tensor.dtype, tensor.shape, tensor.bytes});
}

ir::TensorLiteral ViewOf(const TensorView& tensor) {
  const ir::DType dtype = ToInternal(tensor.dtype);
  const std::optional<int64_t> count = ir::CheckedElementCount(tensor.shape);
  const int bits = ir::BitWidth(dtype);
  const bool fits = count && (dtype == ir::DType::kString
                                  ? HoldsStrings(tensor.bytes, *count)
                                  : bits > 0 && *count <= INT64_MAX / 256 &&
                                        (*count * bits + 7) / 8 == std::ssize(tensor.bytes));
  if (!fits) Fail("bad-tensor", "a tensor's bytes do not match its type and shape");
  return {dtype, tensor.shape, tensor.bytes};
}

ir::Primitive ViewOf(const Operator& op) {
  ir::Primitive primitive{.name = op.name, .version = op.version, .outputs = op.outputs};
  if (const size_t colons = op.name.rfind("::"); colons != std::string::npos) {
    primitive.name = op.name.substr(colons + 2);
    if (!op.name.starts_with("ai.onnx::")) primitive.domain = op.name.substr(0, colons);
  }
  if (primitive.name.empty() || op.outputs < 1 || op.version < 0) {
    Fail("bad-node", "an operator needs a name, an output and a version that is not negative");
  }
  if (op.version == 0) primitive.version = std::max(ir::NewestKnownVersion(primitive.domain), 1);
  for (const auto& attribute : op.attributes) {
    const auto add = [&]<typename T>(const T& value) {
      if constexpr (std::is_same_v<T, Tensor>) {
        primitive.attributes.push_back({attribute.first, ViewOf(value)});
      } else if constexpr (std::is_same_v<T, Type>) {
        primitive.attributes.push_back({attribute.first, ToInternal(value)});
      } else {
        primitive.attributes.push_back({attribute.first, value});
      }
    };
    std::visit(add, attribute.second);
  }
  return primitive;
}

ir::Primitive SavedIn(ir::Module& module, const Operator& op) {
  ir::Primitive primitive = ViewOf(op);
  for (ir::Attribute& attribute : primitive.attributes) {
    if (auto* tensor = std::get_if<ir::TensorLiteral>(&attribute.value)) {
      *tensor = {tensor->dtype, module.Save(tensor->dims), module.Save(tensor->bytes)};
    }
  }
  return primitive;
}

ir::DType ToInternal(DType dtype) {
  const std::optional<ir::DType> known = ir::DTypeFromCode(static_cast<int>(dtype));
  if (!known) Fail("bad-type", fmt::format("{} is no element type", static_cast<int>(dtype)));
  return *known;
}

ir::Limits ToInternal(const Limits& limits) {
  static_assert(Limits().nesting == ir::Limits().nesting && Limits().nodes == ir::Limits().nodes &&
                Limits().rank == ir::Limits().rank && Limits().formula == ir::Limits().formula);
  // Ids have 32 bits, and weights are summed in as many.
  constexpr uint32_t kHighest = 1 << 30;
  return {std::min(limits.nesting, kHighest), std::min(limits.nodes, kHighest),
          std::min(limits.rank, kHighest >> 6), std::min(limits.formula, kHighest >> 6)};
}

ir::Dim ToInternal(const Size& size) {
  using Kind = ir::Dim::Kind;
  if (!size.known() || size.text() == "?" || size.number().value_or(0) < 0) return {};
  if (size.number()) return {Kind::kNumber, *size.number()};
  const bool is_formula =
      !size.is_name() && !analysis::IsPlainName(size.text()) && !CheckFormula(size.text());
  return {is_formula ? Kind::kFormula : Kind::kName, 0, size.text()};
}

ir::Type ToInternal(const Type& type) { return TypeAt(type, 1); }

analysis::Options ToInternal(const Options& options, const ir::Module& module) {
  analysis::Options result{.facts = options.facts,
                           .may_assume = options.may_assume,
                           .trust_defaults = options.trust_defaults,
                           .trust_hints = options.trust_annotations,
                           .unroll_budget = options.unroll_budget,
                           .max_contexts = options.max_contexts,
                           .exact_paths = options.exact_paths,
                           .lifts_branch_requirements = options.lifts_branch_requirements};
  if (options.joins_loosely) result.join_policy = &analysis::NumpyJoinPolicy();
  for (const auto& [name, size] : options.dims) result.dims.emplace_back(name, size.text());
  for (const auto& [name, given] : options.inputs) {
    ir::Type type = ToInternal(given);
    if (type.kind == ir::Type::Kind::kTensor && type.dtype == ir::DType::kUnknown) {
      type.dtype = DeclaredDType(module, name);
    }
    result.inputs.emplace_back(name, std::move(type));
  }
  MoveValuesToFacts(module, result);
  if (!options.rules.empty()) {
    result.find_custom_rule = std::bind_front(FindCustomRule, options.rules);
    result.find_custom_traits = std::bind_front(FindCustomTraits, options.rules);
    result.find_composite = std::bind_front(FindComposite, options.rules);
  }
  for (const auto& domain : options.domains)
    result.domains.push_back(AdaptDomain(domain, options.rules));
  if (options.deadline || options.should_stop) {
    result.should_stop = [deadline = options.deadline, should_stop = options.should_stop] {
      return (deadline && std::chrono::steady_clock::now() >= *deadline) ||
             (should_stop && should_stop());
    };
  }
  return result;
}

void Fail(std::string code, std::string message) {
  throw Error(ToPublic(ir::Diagnostic{.code = std::move(code), .message = std::move(message)}));
}

void FailInFormula(std::string_view text, const analysis::FormulaError& error) {
  Fail("bad-formula", fmt::format("in '{}', at column {}: {}", text, error.column, error.message));
}

void CheckItems(const Type& type, int depth) {
  using Kind = Type::Kind;
  const size_t wanted = type.kind > Kind::kTuple ? 1 : 0;
  if (type.kind < Kind::kUnknown || type.kind > Kind::kReference || depth > ir::kMaxTypeDepth ||
      (type.kind != Kind::kTuple && type.items.size() != wanted)) {
    Fail("bad-type", "a type has the wrong number of items for its kind, or is nested too deeply");
  }
}

std::optional<analysis::FormulaError> CheckFormula(std::string_view text) {
  analysis::SizeTable table;
  const auto any_name = [&](std::string_view name) {
    return analysis::IsPlainName(name) ? table.OfSymbol({.name = name}) : analysis::SizeId{};
  };
  return analysis::ParseSize(analysis::Algebra(table), text, any_name).error;
}

}  // namespace anfer::detail
