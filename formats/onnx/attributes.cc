#include "formats/onnx/attributes.h"

#include <absl/container/inlined_vector.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>

#include "formats/onnx/attribute_type.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"
#include "formats/onnx/types.h"

namespace anfer::formats::onnx {
namespace {

struct AttributeMessage {
  explicit AttributeMessage(std::string_view bytes) {
    // Files of IR version 1 do not state the type.
    AttributeType found = kUndefined;
    for (Fields fields(bytes); fields.Next();) {
      switch (fields.key()) {
        case attribute_key::kName:
          name = fields.View();
          break;
        case attribute_key::kReference:
          reference = fields.View();
          break;
        case attribute_key::kType:
          type = fields.Integer();
          break;
        default:
          if (const AttributeType read = ReadValue(fields); read != kUndefined) found = read;
      }
    }
    if (type == kUndefined) type = found;
    if (found != kUndefined && found != type && reference.empty() &&
        (seen >> (type & 31) & 1) == 0) {
      Refuse("bad-attribute", {},
             fmt::format("attribute '{}' holds another type of value than it declares", name));
    }
  }

  AttributeType ReadValue(Fields& fields) {
    const auto single = [&](AttributeType kind) {
      const std::string_view view = fields.View();
      if (!view.empty() || payload.data() == nullptr) payload = view;
      return Saw(kind);
    };
    switch (fields.key()) {
      case attribute_key::kFloat:
        real = fields.Float();
        return Saw(kFloat);
      case attribute_key::kInt:
        integer = fields.Integer();
        return Saw(kInt);
      case attribute_key::kString:
        return single(kString);
      case attribute_key::kTensor:
        return single(kTensor);
      case attribute_key::kGraph:
        return single(kGraph);
      case attribute_key::kSparseTensor:
        return single(kSparseTensor);
      case attribute_key::kTypeProto:
        return single(kTypeProto);
      case attribute_key::kFloats:
        reals.push_back(fields.Float());
        return Saw(kFloats);
      case Packed(attribute_key::kFloats):
        AppendReals(fields.View());
        return Saw(kFloats);
      case attribute_key::kInts:
      case Packed(attribute_key::kInts):
        fields.Integers([this](int64_t value) { integers.push_back(value); });
        return Saw(kInts);
      case attribute_key::kStrings:
        payloads.push_back(fields.View());
        return Saw(kStrings);
      case attribute_key::kTensors:
        payloads.push_back(fields.View());
        return Saw(kTensors);
      default:
        fields.Skip();
        return kUndefined;
    }
  }

  AttributeType Saw(AttributeType kind) {
    seen |= 1U << kind;
    return kind;
  }

  void AppendReals(std::string_view packed) {
    if (packed.size() % sizeof(float) != 0) throw protozero::invalid_length_exception();
    for (; !packed.empty(); packed.remove_prefix(sizeof(float))) {
      std::memcpy(&reals.emplace_back(), packed.data(), sizeof(float));
    }
  }

  std::string_view name;
  std::string_view reference;
  int64_t type = kUndefined;
  uint32_t seen = 0;  // One bit for each type of which a value is present.
  float real = 0;
  int64_t integer = 0;
  std::string_view payload;
  std::vector<float> reals;
  absl::InlinedVector<int64_t, 8> integers;
  std::vector<std::string_view> payloads;
};

// Nothing for the types that no known operator takes.
std::optional<ir::AttributeValue> ValueOf(AttributeMessage& attribute, Tensors& tensors,
                                          ir::Module& module) {
  switch (attribute.type) {
    case kFloat:
      return attribute.real;
    case kInt:
      return attribute.integer;
    case kString:
      return std::string(attribute.payload);
    case kTensor:
      return tensors.Read(attribute.payload, module).literal;
    case kSparseTensor:
      return tensors.ReadSparse(attribute.payload, module).literal;
    case kTypeProto:
      return DecodeType(attribute.payload);
    case kFloats:
      return std::move(attribute.reals);
    case kInts:
      return std::vector<int64_t>(attribute.integers.begin(), attribute.integers.end());
    case kStrings:
      return std::vector<std::string>(attribute.payloads.begin(), attribute.payloads.end());
    case kTensors: {
      std::vector<ir::TensorLiteral> literals;
      for (const std::string_view message : attribute.payloads) {
        literals.push_back(tensors.Read(message, module).literal);
      }
      return literals;
    }
    case kUndefined:
      Refuse("bad-attribute", {}, fmt::format("attribute '{}' has no value", attribute.name));
    default:
      return std::nullopt;
  }
}

template <typename T>
std::string PlainBytes(std::span<const T> items) {
  std::string bytes;
  for (const T& item : items) {
    if constexpr (std::is_same_v<T, std::string>) {
      const auto length = static_cast<uint32_t>(item.size());
      bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(item);
    } else {
      bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
    }
  }
  return bytes;
}

// The literal for a value that is a T or a list of them.
template <typename T>
std::optional<ir::TensorLiteral> AsLiteral(const ir::AttributeValue& value, ir::DType dtype,
                                           ir::Module& module) {
  if (const T* single = std::get_if<T>(&value)) {
    return ir::TensorLiteral{dtype, {}, module.Save(PlainBytes<T>({single, 1}))};
  }
  const auto* list = std::get_if<std::vector<T>>(&value);
  if (list == nullptr) return std::nullopt;
  const int64_t length = std::ssize(*list);
  return ir::TensorLiteral{dtype, module.Save(std::span(&length, 1)),
                           module.Save(PlainBytes<T>(*list))};
}

}  // namespace

const ir::AttributeValue* Attributes::Find(std::string_view name) const {
  for (const ir::Attribute& attribute : values) {
    if (attribute.name == name) return &attribute.value;
  }
  return nullptr;
}

std::string_view Attributes::FindGraph(std::string_view name) const {
  for (const auto& [graph_name, graph] : graphs) {
    if (graph_name == name) return graph;
  }
  return {};
}

Attributes ReadAttributes(std::span<const std::string_view> messages, const Attributes& bound,
                          Tensors& tensors, ir::Module& module) {
  Attributes attributes;
  attributes.values.reserve(messages.size());
  absl::InlinedVector<std::string_view, 16> names;
  for (const std::string_view message : messages) {
    AttributeMessage attribute(message);
    names.push_back(attribute.name);
    if (!attribute.reference.empty()) {
      if (const ir::AttributeValue* value = bound.Find(attribute.reference)) {
        attributes.values.push_back({std::string(attribute.name), *value});
      }
    } else if (attribute.type == kGraph) {
      attributes.graphs.emplace_back(attribute.name, attribute.payload);
    } else if (std::optional<ir::AttributeValue> value = ValueOf(attribute, tensors, module)) {
      attributes.values.push_back({std::string(attribute.name), std::move(*value)});
    }
  }
  std::sort(names.begin(), names.end());
  if (const auto* twice = std::adjacent_find(names.begin(), names.end()); twice != names.end()) {
    Refuse("bad-attribute", {}, fmt::format("attribute '{}' is given twice", *twice));
  }
  return attributes;
}

ir::TensorLiteral ConstantValue(const Attributes& attributes, ir::Module& module) {
  if (attributes.values.size() == 1) {
    const auto& [name, value] = attributes.values[0];
    std::optional<ir::TensorLiteral> literal;
    if (name == "value" || name == "sparse_value") {
      if (const auto* tensor = std::get_if<ir::TensorLiteral>(&value)) literal = *tensor;
    } else if (name == "value_int" || name == "value_ints") {
      literal = AsLiteral<int64_t>(value, ir::DType::kInt64, module);
    } else if (name == "value_float" || name == "value_floats") {
      literal = AsLiteral<float>(value, ir::DType::kFloat32, module);
    } else if (name == "value_string" || name == "value_strings") {
      literal = AsLiteral<std::string>(value, ir::DType::kString, module);
    }
    if (literal) return *literal;
  }
  Refuse("bad-attribute", {}, "a Constant needs exactly one value attribute, of the matching type");
}

}  // namespace anfer::formats::onnx
