#include "analysis/domain/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/domain/fact_table.h"
#include "analysis/domain/renaming.h"
#include "analysis/symbolic/format.h"

namespace anfer::analysis {
namespace {

constexpr size_t kMaxLength = 2000;
constexpr int kMaxShownDepth = 12;
constexpr size_t kMaxShownElements = 8;

class Describer {
 public:
  Describer(const ValueTable& values, const ir::Module& module,
            absl::FunctionRef<std::string(SizeId)> format_size)
      : values_(values), module_(module), format_size_(format_size) {}

  std::string Finish() && { return std::move(text_); }

  void Add(ValueId id) {
    const AbstractValue& value = values_[id];
    switch (value.kind) {
      case ValueKind::kBottom:
        return Add("never");
      case ValueKind::kFailed:
        return Add("failed");
      case ValueKind::kUnknown:
        return Add("any");
      case ValueKind::kNone:
        return Add("none");
      case ValueKind::kTensor:
        AddTensor(value);
        return AddFacts(value.facts);
      case ValueKind::kTuple:
        return AddAll("(", value.children, ")");
      case ValueKind::kList:
        return AddAll("[", value.children, "]");
      case ValueKind::kOpenList:
        return AddAll("list<", value.children.first(1), "; " + Size(value.dims[0]) + ">");
      case ValueKind::kOptional:
        return AddAll("optional<", value.children, ">");
      case ValueKind::kMap:
        return AddAll(fmt::format("map<{}, ", ir::ShortName(value.dtype)), value.children, ">");
      case ValueKind::kString:
        return Add(value.tag == 1 ? fmt::format("\"{}\"", value.text) : "string");
      case ValueKind::kKeyword:
        return AddAll(fmt::format("{} = ", value.text), value.children, "");
      case ValueKind::kReference:
        return AddAll("ref<", value.children, ">");
      case ValueKind::kToken:
        return Add(static_cast<ir::Effects>(value.tag) == ir::Effects::kIo ? "token.io"
                                                                           : "token.memory");
      case ValueKind::kFunction:
        if (value.children.empty()) return Add(value.tag == 0 ? "dead" : "function");
        return AddAll("", value.children, "", " | ");
      case ValueKind::kPrimitive:
        return AddCallable(module_[ir::PrimitiveId{value.tag}].QualifiedName(), value);
      case ValueKind::kClosure:
        return AddCallable(fmt::format("@{}", module_[ir::GraphId{value.tag}].name), value);
    }
  }

 private:
  void Add(std::string_view text) { text_ += text; }
  std::string Size(SizeId size) const { return size.valid() ? format_size_(size) : "?"; }

  void AddAll(std::string_view open, std::span<const ValueId> items, std::string_view close,
              std::string_view separator = ", ") {
    Add(open);
    ++depth_;
    for (size_t at = 0; at < items.size(); ++at) {
      if (at > 0) Add(separator);
      if (text_.size() > kMaxLength || depth_ > kMaxShownDepth) {
        Add("...");
        break;
      }
      Add(items[at]);
    }
    --depth_;
    Add(close);
  }

  void AddFacts(FactsId facts) {
    const std::string text = facts.valid() ? values_.facts()->Describe(facts) : "";
    if (!text.empty()) Add(" <" + text + ">");
  }

  void AddCallable(std::string_view name, const AbstractValue& callable) {
    Add(name);
    if (!callable.children.empty()) AddAll("<", callable.children, ">");
  }

  std::string Element(const AbstractValue& tensor, size_t at) const {
    if (!tensor.elements.empty()) {
      const std::optional<int64_t> constant = values_.sizes().AsConstant(tensor.elements[at]);
      if (tensor.dtype == ir::DType::kBool && constant) return *constant != 0 ? "true" : "false";
      return Size(tensor.elements[at]);
    }
    const Real& real = tensor.reals[at];
    if (real.kind != Real::Kind::kConstant) return "?";
    return tensor.dtype == ir::DType::kFloat64
               ? fmt::format("{}", real.constant)
               : fmt::format("{}", static_cast<float>(real.constant));
  }

  void AddTensor(const AbstractValue& tensor) {
    if (tensor.is_sparse) Add("sparse ");
    Add(tensor.dtype == ir::DType::kUnknown ? "?" : ir::ShortName(tensor.dtype));
    const size_t known = std::max(tensor.elements.size(), tensor.reals.size());
    if (tensor.is_scalar) return Add(known == 0 ? "" : " " + Element(tensor, 0));
    Add(tensor.has_rank ? "[" : "[*");
    for (size_t axis = 0; axis < tensor.dims.size(); ++axis) {
      Add((axis > 0 ? ", " : "") + Size(tensor.dims[axis]));
    }
    Add("]");
    if (known == 0 || known > kMaxShownElements) return;
    for (size_t at = 0; at < known; ++at) Add((at > 0 ? ", " : "{") + Element(tensor, at));
    Add("}");
  }

  const ValueTable& values_;
  const ir::Module& module_;
  absl::FunctionRef<std::string(SizeId)> format_size_;
  std::string text_;
  int depth_ = 0;
};

}  // namespace

std::string Describe(const ValueTable& values, const ir::Module& module, ValueId value,
                     absl::FunctionRef<std::string(SizeId)> format_size) {
  Describer describer(values, module, format_size);
  describer.Add(value);
  return std::move(describer).Finish();
}

std::string Describe(const ValueTable& values, const ir::Module& module, ValueId value) {
  const SizeList locals = Occurrences(values, value, [](const Symbol&) { return true; }).symbols();
  // "?1" is no identifier, so formulas are printed over a stand-in that is one.
  constexpr std::string_view kStandIn = "_local_";
  const Naming naming{.name_of = [&](SizeId symbol) {
    const auto* found = std::find(locals.begin(), locals.end(), symbol);
    if (found == locals.end()) return std::string(values.sizes().AsSymbol(symbol)->name);
    return fmt::format("{}{}", kStandIn, found - locals.begin() + 1);
  }};
  return Describe(values, module, value, [&](SizeId size) {
    std::string text = FormatSize(values.sizes(), size, naming);
    for (size_t at = text.find(kStandIn); at != std::string::npos; at = text.find(kStandIn, at)) {
      text.replace(at, kStandIn.size(), "?");
    }
    return text;
  });
}

}  // namespace anfer::analysis
