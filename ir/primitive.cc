#include "ir/primitive.h"

#include <type_traits>

namespace anfer::ir {
namespace {

// A prefix-free encoding, so that equal bytes mean equal contents.
class Encoder {
 public:
  // Room for a convolution's attributes.
  Encoder() { bytes_.reserve(320); }

  template <typename T>
  requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void Put(T number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  void Put(std::string_view text) {
    Put(text.size());
    bytes_ += text;
  }
  void Put(const TensorLiteral& tensor) {
    Put(tensor.dtype);
    Put(tensor.deferred);
    PutAll(tensor.dims);
    Put(tensor.bytes);
  }
  void Put(const Dim& dim) {
    Put(dim.kind);
    Put(dim.number);
    Put(dim.text);
  }
  void Put(const Type& type) {
    Put(type.kind);
    Put(type.dtype);
    Put(type.has_rank);
    PutAll(type.dims);
    PutAll(type.children);
  }
  template <typename T>
  void Put(const std::vector<T>& items) {
    PutAll(items);
  }

  std::string Finish() && { return std::move(bytes_); }

 private:
  template <typename Items>
  void PutAll(const Items& items) {
    Put(items.size());
    if constexpr (std::is_arithmetic_v<typename Items::value_type>) {
      if (items.empty()) return;
      bytes_.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof items[0]);
    } else {
      for (const auto& item : items) Put(item);
    }
  }

  std::string bytes_;
};

}  // namespace

const AttributeValue* Primitive::Find(std::string_view attribute) const {
  for (const Attribute& each : attributes) {
    if (each.name == attribute) return &each.value;
  }
  return nullptr;
}

int64_t Primitive::Int(std::string_view attribute, int64_t otherwise) const {
  const auto* number = std::get_if<int64_t>(Find(attribute));
  return number != nullptr ? *number : otherwise;
}

int64_t Primitive::IntAt(std::string_view attribute, size_t at) const {
  const AttributeValue* value = Find(attribute);
  if (const auto* one = std::get_if<int64_t>(value)) return *one;
  const auto* list = std::get_if<std::vector<int64_t>>(value);
  return list != nullptr && at < list->size() ? (*list)[at] : 0;
}

std::string Primitive::QualifiedName() const {
  return domain.empty() ? name : domain + "::" + name;
}

std::string Primitive::Fingerprint() const {
  Encoder encoder;
  encoder.Put(domain);
  encoder.Put(name);
  encoder.Put(version);
  encoder.Put(outputs);
  for (const Attribute& attribute : attributes) {
    encoder.Put(attribute.name);
    encoder.Put(static_cast<uint8_t>(attribute.value.index()));
    std::visit([&](const auto& value) { encoder.Put(value); }, attribute.value);
  }
  return std::move(encoder).Finish();
}

Effects EffectsOf(Builtin builtin) {
  switch (builtin) {
    case Builtin::kRef:
    case Builtin::kLoad:
    case Builtin::kAssign:
      return Effects::kMemory;
    case Builtin::kPrint:
    case Builtin::kAssert:
      return Effects::kIo;
    default:
      return Effects::kNone;
  }
}

Effects EffectsOf(const Primitive& primitive) {
  const bool uses_memory =
      primitive.id == op::kNew || primitive.id == op::kRead || primitive.id == op::kWrite;
  return uses_memory ? Effects::kMemory : EffectsOf(primitive.builtin);
}

bool GivesView(const Primitive& primitive) { return primitive.Find("_view") != nullptr; }

bool IsHigherOrder(Builtin builtin) {
  return builtin == Builtin::kLoop || builtin == Builtin::kScan || builtin == Builtin::kSequenceMap;
}

}  // namespace anfer::ir
