#include "formats/onnx/tensors.h"

#include <absl/container/inlined_vector.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/onnx/external_data.h"
#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"

namespace anfer::formats::onnx {
namespace {

using ir::DType;
using Dims = absl::InlinedVector<int64_t, 6>;

// Tensors in another encoding are decoded at once if their message is no longer than this.
constexpr size_t kMaxDecodedBytes = 2048;
constexpr int64_t kMaxDensifiedBytes = int64_t{1} << 31;

template <typename T>
void AppendPlain(std::string& out, T value, size_t bytes = sizeof(T)) {
  out.append(reinterpret_cast<const char*>(&value), bytes);
}

// The field that holds a type's elements when raw_data does not.
Key TypedField(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
    case DType::kComplex64:
      return tensor_key::kFloatData;
    case DType::kFloat64:
    case DType::kComplex128:
      return tensor_key::kDoubleData;
    case DType::kInt64:
      return tensor_key::kInt64Data;
    case DType::kUInt32:
    case DType::kUInt64:
      return tensor_key::kUInt64Data;
    case DType::kString:
      return tensor_key::kStringData;
    default:
      return tensor_key::kInt32Data;
  }
}

// From one element in each byte to a stream of bits, the lowest first.
std::string PackSixBits(std::string_view elements) {
  std::string packed;
  uint32_t pending = 0;
  int bits = 0;
  for (const char element : elements) {
    pending |= (static_cast<uint32_t>(element) & 0x3f) << bits;
    if ((bits += 6) < 8) continue;
    AppendPlain(packed, pending, 1);
    pending >>= 8;
    bits -= 8;
  }
  if (bits > 0) AppendPlain(packed, pending, 1);
  return packed;
}

int64_t CountOf(std::string_view name, const Dims& dims, DType dtype) {
  const std::optional<int64_t> count = ir::CheckedElementCount(dims);
  if (!count || *count > (INT64_MAX - 7) / std::max(ir::BitWidth(dtype), 1)) {
    Refuse("bad-tensor", name,
           "a tensor has a negative size, or more elements than can be counted");
  }
  return *count;
}

struct TensorMessage {
  explicit TensorMessage(std::string_view message) : bytes(message) {
    std::string_view packed_reals;
    Key packed_key = 0;
    int real_fields = 0;
    for (Fields fields(message); fields.Next();) {
      switch (const Key key = fields.key()) {
        case tensor_key::kDims:
        case Packed(tensor_key::kDims):
          fields.Integers([this](int64_t dim) { dims.push_back(dim); });
          break;
        case tensor_key::kDataType:
          code = fields.Integer();
          break;
        case tensor_key::kName:
          name = fields.View();
          break;
        case tensor_key::kRawData:
          plain = fields.View();
          break;
        case tensor_key::kDataLocation:
          external = fields.Integer() == kExternalLocation;
          break;
        case Packed(tensor_key::kFloatData):
        case Packed(tensor_key::kDoubleData):
          packed_reals = fields.View();
          packed_key = key;
          [[fallthrough]];
        case tensor_key::kFloatData:
        case tensor_key::kDoubleData:
          ++real_fields;
          if (key == packed_key) break;
          [[fallthrough]];
        default:
          fields.Skip();
      }
    }
    if (code <= 0) Refuse("bad-tensor", name, "a tensor has no element type");
    dtype = ir::DTypeFromCode(code).value_or(DType::kUnknown);
    count = CountOf(name, dims, dtype);
    if (plain.empty() && real_fields == 1 && packed_key == Packed(TypedField(dtype))) {
      plain = packed_reals;
    }
  }

  size_t PlainSize() const { return (count * ir::BitWidth(dtype) + 7) / 8; }

  void CheckSize(size_t found, size_t expected, std::string_view unit) const {
    if (found == expected) return;
    Refuse("bad-tensor", name,
           fmt::format("a tensor of {} {} elements holds {} {} instead of {}", count,
                       ir::LongName(dtype), found, unit, expected));
  }

  std::string DecodeTypedField() const {
    const Key key = TypedField(dtype);
    // Types of 2 and 4 bits are already packed, one byte to a number.
    const size_t width = std::max(ir::BitWidth(dtype) / 8, 1);
    std::string out;
    size_t strings = 0;
    for (Fields fields(bytes); fields.Next();) {
      if (fields.key() != key && fields.key() != Packed(key)) {
        fields.Skip();
      } else if (key == tensor_key::kStringData) {
        const std::string_view text = fields.View();
        AppendPlain(out, static_cast<uint32_t>(text.size()));
        out += text;
        ++strings;
      } else if (key != tensor_key::kFloatData && key != tensor_key::kDoubleData) {
        fields.Integers([&](int64_t value) { AppendPlain(out, value, width); });
      } else if (fields.HoldsBytes()) {
        out += fields.View();
      } else if (key == tensor_key::kFloatData) {
        AppendPlain(out, fields.Float());
      } else {
        AppendPlain(out, fields.Double());
      }
    }
    if (dtype == DType::kString) {
      CheckSize(strings, count, "strings");
    } else if (ir::BitWidth(dtype) == 6) {
      CheckSize(out.size(), count, "numbers");
      return PackSixBits(out);
    } else {
      CheckSize(out.size(), PlainSize(), "bytes");
    }
    return out;
  }

  std::string_view bytes;
  std::string_view name;
  int64_t code = 0;
  DType dtype = DType::kUnknown;
  Dims dims;
  int64_t count = 0;
  std::string_view plain;  // The elements, if the message holds them in the plain layout.
  bool external = false;
};

}  // namespace

Tensors::Tensors(std::string path, std::string data_path)
    : path_(std::move(path)), data_path_(std::move(data_path)) {}

NamedTensor Tensors::Read(std::string_view message, ir::Module& module) {
  const TensorMessage tensor(message);
  saw_external_ = saw_external_ || tensor.external;
  ir::TensorLiteral literal{tensor.dtype, module.Save(tensor.dims), message, true};
  if (tensor.external || tensor.dtype == DType::kUnknown) return {tensor.name, literal};
  if (!tensor.plain.empty()) {
    tensor.CheckSize(tensor.plain.size(), tensor.PlainSize(), "bytes");
    literal.bytes = tensor.plain;
    literal.deferred = false;
  } else if (message.size() <= kMaxDecodedBytes) {
    literal.bytes = module.Save(tensor.DecodeTypedField());
    literal.deferred = false;
  }
  return {tensor.name, literal};
}

NamedTensor Tensors::ReadSparse(std::string_view message, ir::Module& module) {
  const TensorMessage values(FindBytes(message, sparse_key::kValues));
  Dims dims;
  for (Fields fields(message); fields.Next();) {
    if (fields.key() == sparse_key::kDims || fields.key() == Packed(sparse_key::kDims)) {
      fields.Integers([&](int64_t dim) { dims.push_back(dim); });
    } else {
      fields.Skip();
    }
  }
  CountOf(values.name, dims, values.dtype);
  saw_external_ = saw_external_ || values.external ||
                  !ExternalLocation::Of(FindBytes(message, sparse_key::kIndices)).path.empty();
  sparse_.insert(message.data());
  return {values.name, {values.dtype, module.Save(dims), message, true}};
}

std::optional<ir::OwnedBytes> Tensors::Map(const ir::TensorLiteral& deferred) const {
  std::optional<io::Buffer> mapped = MapIfExternal(data_path_, deferred);
  if (!mapped) return std::nullopt;
  return ir::OwnedBytes{mapped->bytes, std::move(mapped->owner)};
}

std::string Tensors::Load(const ir::TensorLiteral& deferred) const {
  const bool sparse = sparse_.contains(deferred.bytes.data());
  try {
    return sparse ? LoadSparse(deferred) : LoadDense(deferred.bytes);
  } catch (const protozero::exception&) {
    throw ir::InputError("damaged", {.file = path_}, "a tensor's encoding is damaged");
  } catch (const ir::InputError& error) {
    ir::Diagnostic diagnostic = error.diagnostic();
    if (diagnostic.place.file.empty()) diagnostic.place.file = path_;
    if (!sparse) diagnostic.place.node = FindBytes(deferred.bytes, tensor_key::kName);
    throw ir::InputError(std::move(diagnostic));
  }
}

std::string Tensors::LoadDense(std::string_view message) const {
  const TensorMessage tensor(message);
  if (tensor.dtype == DType::kUnknown || (tensor.external && tensor.dtype == DType::kString)) {
    Refuse("bad-tensor", tensor.name,
           fmt::format("cannot read the elements of a tensor of data type {}", tensor.code));
  }
  if (tensor.external) {
    return std::string(
        MapExternal(data_path_, ExternalLocation::Of(message), tensor.PlainSize()).bytes);
  }
  if (tensor.plain.empty()) return tensor.DecodeTypedField();
  tensor.CheckSize(tensor.plain.size(), tensor.PlainSize(), "bytes");
  return std::string(tensor.plain);
}

std::string Tensors::LoadSparse(const ir::TensorLiteral& deferred) const {
  const TensorMessage values(FindBytes(deferred.bytes, sparse_key::kValues));
  const int64_t width = ir::BitWidth(deferred.dtype) / 8;
  const int64_t count = deferred.ElementCount();
  if (width == 0 || count > kMaxDensifiedBytes / width) {
    Refuse("bad-tensor", values.name, "cannot expand a sparse tensor of this type or size");
  }
  std::string dense(count * width, '\0');
  if (values.count == 0) return dense;

  // An index is either one position in the flattened tensor or one coordinate for each axis.
  const TensorMessage indices(FindBytes(deferred.bytes, sparse_key::kIndices));
  const std::span<const int64_t> extents =
      indices.dims.size() == 1 ? std::span(&count, 1) : deferred.dims;
  const std::string value_bytes = LoadDense(values.bytes);
  const std::string index_bytes = LoadDense(indices.bytes);
  if (!ir::IsInteger(indices.dtype) || indices.count != values.count * std::ssize(extents)) {
    Refuse("bad-tensor", values.name, "a sparse tensor's indices do not match its values");
  }
  const ir::TensorLiteral index{indices.dtype, indices.dims, index_bytes};
  for (int64_t value = 0, next = 0; value < values.count; ++value) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t coordinate = index.IntegerAt(next++);
      if (coordinate < 0 || coordinate >= extent || count == 0) {
        Refuse("bad-tensor", values.name, "a sparse tensor has an index outside its shape");
      }
      position = position * extent + coordinate;
    }
    dense.replace(position * width, width, value_bytes, value * width, width);
  }
  return dense;
}

}  // namespace anfer::formats::onnx
