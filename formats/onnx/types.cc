#include "formats/onnx/types.h"

#include <absl/container/inlined_vector.h>
#include <fmt/format.h>

#include <initializer_list>
#include <vector>

#include "formats/onnx/keys.h"
#include "formats/onnx/messages.h"

namespace anfer::formats::onnx {
namespace {

using TypeKind = ir::Type::Kind;

ir::Dim DecodeDim(std::string_view bytes) {
  ir::Dim dim;
  for (Fields fields(bytes); fields.Next();) {
    if (fields.key() == type_key::kDimValue) {
      const int64_t number = fields.Integer();
      dim = number < 0 ? ir::Dim{} : ir::Dim{ir::Dim::Kind::kNumber, number};
    } else if (fields.key() == type_key::kDimParam) {
      const std::string_view name = fields.View();
      const bool negative = name.size() > 1 && name[0] == '-' &&
                            name.find_first_not_of("0123456789", 1) == std::string_view::npos;
      const bool placeholder = name.empty() || name == "?" || negative;
      dim = placeholder ? ir::Dim{} : ir::Dim{ir::Dim::Kind::kName, 0, std::string(name)};
    } else {
      fields.Skip();
    }
  }
  return dim;
}

using DimMessages = absl::InlinedVector<std::string_view, 8>;

DimMessages DimsOf(std::string_view shape) {
  DimMessages dims;
  ForEachBytes(shape, type_key::kDim, [&](std::string_view dim) { dims.push_back(dim); });
  return dims;
}

ir::DType DTypeIn(std::string_view message) {
  int64_t code = 0;
  for (Fields fields(message); fields.Next();) {
    if (fields.key() == type_key::kDType) {
      code = fields.Integer();
    } else {
      fields.Skip();
    }
  }
  return ir::DTypeFromCode(code).value_or(ir::DType::kUnknown);
}

ir::Type DecodeTensor(TypeKind kind, std::string_view bytes) {
  const std::string_view shape = FindBytes(bytes, type_key::kShape);
  ir::Type type{kind, DTypeIn(bytes), shape.data() != nullptr};
  const DimMessages dims = DimsOf(shape);
  type.dims.reserve(dims.size());
  for (const std::string_view dim : dims) type.dims.push_back(DecodeDim(dim));
  return type;
}

ir::Type Decode(std::string_view bytes, int depth) {
  if (depth >= ir::kMaxTypeDepth) {
    Refuse("limit", {}, fmt::format("a type is nested more than {} deep", ir::kMaxTypeDepth));
  }
  const auto container = [depth](TypeKind kind, std::string_view message) {
    ir::Type type{kind, kind == TypeKind::kMap ? DTypeIn(message) : ir::DType::kUnknown};
    const Key item = kind == TypeKind::kMap ? type_key::kMapValue : type_key::kItem;
    type.children.push_back(Decode(FindBytes(message, item), depth + 1));
    return type;
  };
  ir::Type type;
  for (Fields fields(bytes); fields.Next();) {
    switch (fields.key()) {
      case type_key::kTensor:
        type = DecodeTensor(TypeKind::kTensor, fields.View());
        break;
      case type_key::kSparseTensor:
        type = DecodeTensor(TypeKind::kSparseTensor, fields.View());
        break;
      case type_key::kSequence:
        type = container(TypeKind::kList, fields.View());
        break;
      case type_key::kOptional:
        type = container(TypeKind::kOptional, fields.View());
        break;
      case type_key::kMap:
        type = container(TypeKind::kMap, fields.View());
        break;
      default:
        fields.Skip();
    }
  }
  return type;
}

void KeepOtherFields(std::string& out, std::string_view old, std::initializer_list<Key> replaced) {
  ForEachOtherField(old, replaced, [&](std::string_view field) { out += field; });
}

std::string EncodeShape(const std::vector<ir::Dim>& dims, std::string_view old) {
  DimMessages old_dims = DimsOf(old);
  if (old_dims.size() != dims.size()) old_dims.assign(dims.size(), {});
  std::string shape;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    std::string dim = EncodeDim(dims[axis]);
    KeepOtherFields(dim, old_dims[axis], {type_key::kDimValue, type_key::kDimParam});
    PutBytes(shape, type_key::kDim, dim);
  }
  KeepOtherFields(shape, old, {type_key::kDim});
  return shape;
}

Key KeyOf(TypeKind kind) {
  switch (kind) {
    case TypeKind::kSparseTensor:
      return type_key::kSparseTensor;
    case TypeKind::kList:
      return type_key::kSequence;
    case TypeKind::kOptional:
      return type_key::kOptional;
    case TypeKind::kMap:
      return type_key::kMap;
    default:
      return type_key::kTensor;
  }
}

}  // namespace

ir::Type DecodeType(std::string_view bytes) { return Decode(bytes, 0); }

std::string EncodeDim(const ir::Dim& dim) {
  std::string bytes;
  if (dim.kind == ir::Dim::Kind::kNumber) {
    PutInteger(bytes, type_key::kDimValue, dim.number);
  } else if (dim.kind != ir::Dim::Kind::kUnknown) {
    PutBytes(bytes, type_key::kDimParam, dim.text);
  }
  return bytes;
}

bool CanEncode(const ir::Type& type) {
  switch (type.kind) {
    case TypeKind::kScalar:
    case TypeKind::kTensor:
    case TypeKind::kSparseTensor:
      return type.dtype != ir::DType::kUnknown;
    case TypeKind::kMap:
      return type.dtype != ir::DType::kUnknown && CanEncode(type.children[0]);
    case TypeKind::kList:
    case TypeKind::kOptional:
      return CanEncode(type.children[0]);
    default:
      return false;
  }
}

std::string EncodeType(const ir::Type& type, std::string_view old) {
  const Key key = KeyOf(type.kind);
  const std::string_view old_body = FindBytes(old, key);
  std::string body;
  if (key != type_key::kSequence && key != type_key::kOptional) {
    PutInteger(body, type_key::kDType, static_cast<int64_t>(type.dtype));
  }
  if (!type.children.empty()) {
    const Key item = key == type_key::kMap ? type_key::kMapValue : type_key::kItem;
    PutBytes(body, item, EncodeType(type.children[0], FindBytes(old_body, item)));
  } else if (type.has_rank || type.kind == TypeKind::kScalar) {
    PutBytes(body, type_key::kShape, EncodeShape(type.dims, FindBytes(old_body, type_key::kShape)));
  }
  KeepOtherFields(body, old_body, {type_key::kDType, type_key::kItem, type_key::kShape});
  std::string encoded;
  PutBytes(encoded, key, body);
  KeepOtherFields(encoded, old,
                  {type_key::kTensor, type_key::kSequence, type_key::kMap, type_key::kOpaque,
                   type_key::kSparseTensor, type_key::kOptional});
  return encoded;
}

}  // namespace anfer::formats::onnx
