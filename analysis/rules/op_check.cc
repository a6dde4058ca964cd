// Holds an application against its operator's signature.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "absl/container/inlined_vector.h"
#include "analysis/domain/value_table.h"
#include "analysis/rules/op_context.h"
#include "ir/attribute_values.h"
#include "ir/registry.h"
#include "ir/signature.h"

namespace anfer::analysis {
namespace {

using ir::DType;
using ir::Signature;
using ir::TypeSet;

constexpr TypeSet kTensorTypes = ir::kSequenceTypes - 1;

// Walks the formal parameters of a signature.
class Formals {
 public:
  explicit Formals(std::string_view words) : rest_(words) {}

  // False past the last.
  bool Next() {
    if (mark_ == '*' || mark_ == '~') return true;
    if (rest_.empty()) return false;
    variable_ = rest_[0] - 'a';
    mark_ = rest_.size() > 1 ? rest_[1] : ' ';
    rest_.remove_prefix(std::min<size_t>(mark_ == ' ' ? 2 : 3, rest_.size()));
    return true;
  }
  size_t variable() const { return variable_; }
  bool is_optional() const { return mark_ == '?'; }
  bool is_uniform() const { return mark_ != '~'; }
  bool NeedsMore() const {
    std::string_view rest = rest_;
    while (!rest.empty()) {
      if (!ir::TakeWord(rest).ends_with('?')) return true;
    }
    return false;
  }

 private:
  std::string_view rest_;
  size_t variable_ = 0;
  char mark_ = ' ';  // What follows the variable's letter.
};

// What the operands have made of one type variable.
struct Binding {
  DType strong = DType::kUnknown;
  DType weak = DType::kUnknown;
  bool is_open = false;  // Some operand's dtype is not known.

  DType Resolve(TypeSet allowed) const {
    if (weak == DType::kUnknown) {
      const bool is_implied =
          strong == DType::kUnknown && allowed <= kTensorTypes && std::has_single_bit(allowed);
      return is_implied ? static_cast<DType>(std::countr_zero(allowed)) : strong;
    }
    if (strong != DType::kUnknown) return ir::PromoteWeak(strong, weak);
    if (is_open) return DType::kUnknown;
    // As in Python, a bool counts as an integer and an integer as a float.
    for (const DType wider : {weak, DType::kInt64, DType::kFloat64}) {
      if ((allowed & ir::TypeSetOf(wider)) != 0 && ir::PromoteWeak(wider, weak) == wider)
        return wider;
    }
    return weak;
  }
};

TypeSet TypeSetOfKind(ValueKind kind) {
  switch (kind) {
    case ValueKind::kUnknown:
      return ~TypeSet{0};
    case ValueKind::kTensor:
      return kTensorTypes;
    case ValueKind::kList:
    case ValueKind::kOpenList:
      return ir::kSequenceTypes;
    case ValueKind::kOptional:
      return ir::kOptionalTypes;
    case ValueKind::kMap:
      return ir::kMapTypes;
    default:
      return ir::kOtherTypes;
  }
}

std::string_view DescribeKinds(TypeSet allowed) {
  if ((allowed & kTensorTypes) != 0) return "a tensor";
  if ((allowed & ir::kSequenceTypes) != 0) return "a sequence";
  return (allowed & ir::kMapTypes) != 0 ? "a map" : "an optional";
}

std::string ListDTypes(TypeSet allowed) {
  std::string list;
  for (int code = 1; code < ir::kDTypeCount; ++code) {
    if ((allowed >> code & 1) == 0) continue;
    list += fmt::format("{}{}", list.empty() ? "" : ", ", ir::LongName(static_cast<DType>(code)));
  }
  return list;
}

std::string_view DescribeType(char letter) {
  constexpr std::array<std::string_view, 6> kNames = {"an integer",       "a float",
                                                      "a string",         "a list of integers",
                                                      "a list of floats", "a list of strings"};
  return kNames[std::string_view("ifsIFS").find(letter)];
}

}  // namespace

void OpContext::CheckAttributes(const Signature& signature) {
  const bool is_strict = signature.is_standard;
  absl::InlinedVector<std::string_view, 8> found;
  for (std::string_view rest = signature.attributes; !rest.empty();) {
    const std::string_view word = ir::TakeWord(rest);
    const std::string_view name = word.substr(0, word.find(':'));
    const ir::AttributeValue* value = Attribute(name);
    if (value == nullptr) {
      if (word.ends_with('!') && is_strict) {
        Refuse("attribute", fmt::format("attribute '{}' is missing", name));
      }
      continue;
    }
    if (const char letter = word[name.size() + 1]; !ir::HasType(*value, letter)) {
      Refuse("attribute", fmt::format("attribute '{}' must be {}", name, DescribeType(letter)));
    }
    found.push_back(name);
  }
  if (!is_strict || found.size() == primitive_.attributes.size()) return;
  for (const ir::Attribute& attribute : primitive_.attributes) {
    // Tools keep notes of their own under names with leading underscores.
    if (attribute.name.starts_with('_')) continue;
    if (std::find(found.begin(), found.end(), attribute.name) != found.end()) continue;
    Refuse("attribute",
           fmt::format("there is no attribute '{}' at opset {}", attribute.name, version()));
  }
}

void OpContext::Check() {
  const Signature& signature = *primitive_.signature;
  const bool is_strict = signature.is_standard;
  const bool has_weak_scalars = ir::RowOf(id()).scalars == ir::Scalars::kWeak;
  if (!primitive_.attributes_fit) CheckAttributes(signature);

  std::array<Binding, Signature::kMaxVariables> bindings;
  bool all_scalars = has_weak_scalars;
  Formals inputs(signature.inputs);
  for (int at = 0; at < input_count(); ++at) {
    if (!inputs.Next()) {
      if (!is_strict) break;
      Refuse("arity", fmt::format("{} operands are too many: it takes {}", input_count(), at));
    }
    if (!Has(at)) {
      if (inputs.is_optional() || !is_strict) continue;
      Refuse("arity", fmt::format("operand {} cannot be omitted", at + 1));
    }
    const TypeSet allowed = signature.types[inputs.variable()];
    if ((TypeSetOfKind(values()[operands_[at]].kind) & allowed) == 0) {
      Refuse("operand-kind", fmt::format("operand {} must be {}", at + 1, DescribeKinds(allowed)));
    }
    const Tensor& tensor = In(at);
    Binding& binding = bindings[inputs.variable()];
    all_scalars = all_scalars && tensor.is_scalar;
    if (tensor.dtype == DType::kUnknown) {
      binding.is_open = true;
    } else if (tensor.is_scalar && has_weak_scalars) {
      const bool is_first = binding.weak == DType::kUnknown;
      binding.weak = is_first ? tensor.dtype : ir::PromoteWeak(binding.weak, tensor.dtype);
    } else if (binding.strong == DType::kUnknown) {
      binding.strong = tensor.dtype;
    } else if (binding.strong != tensor.dtype && inputs.is_uniform() && is_strict) {
      Refuse("dtype", fmt::format("operand {} is {}, but an earlier one is {}", at + 1,
                                  ir::LongName(tensor.dtype), ir::LongName(binding.strong)));
    }
  }
  if (inputs.NeedsMore() && (is_strict || input_count() == 0)) {
    Refuse("arity", fmt::format("operand {} is missing", input_count() + 1));
  }

  std::array<DType, Signature::kMaxVariables> dtypes{};
  for (size_t variable = 0; variable < bindings.size(); ++variable) {
    const TypeSet allowed = signature.types[variable];
    if (allowed == 0) continue;
    const DType dtype = dtypes[variable] = bindings[variable].Resolve(allowed);
    if (is_strict && dtype != DType::kUnknown && (allowed & ir::TypeSetOf(dtype)) == 0) {
      Refuse("dtype", fmt::format("an operand is {}, but opset {} allows only {}",
                                  ir::LongName(dtype), version(), ListDTypes(allowed)));
    }
  }

  Formals outputs(signature.outputs);
  for (int at = 0; at < output_count(); ++at) {
    if (!outputs.Next()) {
      if (!is_strict) break;
      Refuse("arity", fmt::format("{} outputs are too many: it has {}", output_count(), at));
    }
    outputs_[at].dtype = dtypes[outputs.variable()];
    outputs_[at].is_scalar = all_scalars;
  }
}

}  // namespace anfer::analysis
