#include "formats/onnx/tensor_writer.h"

#include <array>
#include <cstring>
#include <variant>

#include "formats/onnx/external_data.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/types.h"

namespace anfer::formats::onnx {
namespace {

constexpr size_t kLargeTensor = 1024;
// Runtimes map the data file, and want each tensor aligned.
constexpr size_t kDataAlignment = 64;
// In the order of ir::AttributeValue's alternatives.
constexpr std::array kAttributeTypes = {kInt,  kFloat,  kString,  kTensor, kTypeProto,
                                        kInts, kFloats, kStrings, kTensors};

void PutEntry(std::string& out, std::string_view key, std::string_view value) {
  std::string entry;
  PutBytes(entry, entry_key::kKey, key);
  PutBytes(entry, entry_key::kValue, value);
  PutBytes(out, tensor_key::kExternalData, entry);
}

void PutFloat(std::string& out, Key key, float number) {
  PutVarint(out, key);
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void PutStrings(std::string& out, std::string_view bytes) {
  for (uint32_t length = 0; bytes.size() >= sizeof length;
       bytes.remove_prefix(sizeof length + length)) {
    std::memcpy(&length, bytes.data(), sizeof length);
    PutBytes(out, tensor_key::kStringData, bytes.substr(sizeof length, length));
  }
}

}  // namespace

Rope AttributeHeader(std::string_view name, AttributeType type) {
  Rope out;
  PutBytes(out.text(), attribute_key::kName, name);
  PutInteger(out.text(), attribute_key::kType, type);
  return out;
}

void TensorWriter::Move(std::string_view bytes, std::shared_ptr<const void> owner, Rope& message) {
  const size_t padding = (kDataAlignment - data_size_ % kDataAlignment) % kDataAlignment;
  data_.text().append(padding, '\0');
  data_.AppendView(bytes, std::move(owner));
  PutEntry(message.text(), "location", placement_.file);
  PutEntry(message.text(), "offset", std::to_string(data_size_ + padding));
  PutEntry(message.text(), "length", std::to_string(bytes.size()));
  PutInteger(message.text(), tensor_key::kDataLocation, kExternalLocation);
  data_size_ += padding + bytes.size();
}

Rope TensorWriter::Tensor(const ir::TensorLiteral& tensor, std::string_view name,
                          std::string_view original) {
  // A deferred tensor's handle is its message, if it is a dense one.
  if (tensor.deferred && FindBytes(tensor.bytes, sparse_key::kIndices).data() == nullptr)
    original = tensor.bytes;
  const bool is_external = !ExternalLocation::Of(original).path.empty() && tensor.deferred;
  const size_t size = (tensor.ElementCount() * ir::BitWidth(tensor.dtype) + 7) / 8;
  const bool moves =
      !placement_.file.empty() &&
      (is_external ? placement_.moves_external : placement_.moves_large && size >= kLargeTensor);
  Rope out;
  if (!name.empty()) PutBytes(out.text(), tensor_key::kName, name);
  if (!original.empty() && !moves) {
    CopyOtherFields(original, {tensor_key::kName}, out);
    return out;
  }
  if (is_external) {
    // Of an unknown dtype, only the file can tell the size.
    const io::Buffer mapped =
        MapExternal(placement_.source_path, ExternalLocation::Of(original),
                    ir::BitWidth(tensor.dtype) != 0 ? std::optional<uint64_t>(size) : std::nullopt);
    CopyOtherFields(original,
                    {tensor_key::kName, tensor_key::kExternalData, tensor_key::kDataLocation}, out);
    Move(mapped.bytes, mapped.owner, out);
    return out;
  }
  for (const int64_t dim : tensor.dims) PutInteger(out.text(), tensor_key::kDims, dim);
  PutInteger(out.text(), tensor_key::kDataType, static_cast<int64_t>(tensor.dtype));
  const auto storage = tensor.deferred ? std::make_shared<std::string>() : nullptr;
  const std::string_view bytes =
      tensor.deferred ? module_.Load(tensor, *storage).bytes : tensor.bytes;
  if (moves) {
    Move(bytes, storage, out);
  } else if (tensor.dtype == ir::DType::kString) {
    PutStrings(out.text(), bytes);
  } else {
    PutVarint(out.text(), tensor_key::kRawData);
    PutVarint(out.text(), bytes.size());
    out.AppendView(bytes, storage);
  }
  return out;
}

bool TensorWriter::MovesPartOf(std::string_view sparse) const {
  const auto is_external = [&](Key part) {
    return !ExternalLocation::Of(FindBytes(sparse, part)).path.empty();
  };
  return placement_.moves_external &&
         (is_external(sparse_key::kValues) || is_external(sparse_key::kIndices));
}

Rope TensorWriter::Attribute(const ir::Attribute& attribute) {
  Rope out = AttributeHeader(attribute.name, kAttributeTypes.at(attribute.value.index()));
  const ir::AttributeValue* value = &attribute.value;
  if (const auto* one = std::get_if<int64_t>(value))
    PutInteger(out.text(), attribute_key::kInt, *one);
  if (const auto* one = std::get_if<float>(value))
    PutFloat(out.text(), attribute_key::kFloat, *one);
  if (const auto* one = std::get_if<std::string>(value))
    PutBytes(out.text(), attribute_key::kString, *one);
  if (const auto* one = std::get_if<ir::TensorLiteral>(value))
    out.AppendMessage(attribute_key::kTensor, Tensor(*one, {}));
  if (const auto* one = std::get_if<ir::Type>(value))
    PutBytes(out.text(), attribute_key::kTypeProto, EncodeType(*one));
  if (const auto* list = std::get_if<std::vector<int64_t>>(value)) {
    for (const int64_t item : *list) PutInteger(out.text(), attribute_key::kInts, item);
  }
  if (const auto* list = std::get_if<std::vector<float>>(value)) {
    for (const float item : *list) PutFloat(out.text(), attribute_key::kFloats, item);
  }
  if (const auto* list = std::get_if<std::vector<std::string>>(value)) {
    for (const std::string& item : *list) PutBytes(out.text(), attribute_key::kStrings, item);
  }
  if (const auto* list = std::get_if<std::vector<ir::TensorLiteral>>(value)) {
    for (const ir::TensorLiteral& item : *list)
      out.AppendMessage(attribute_key::kTensors, Tensor(item, {}));
  }
  return out;
}

}  // namespace anfer::formats::onnx
