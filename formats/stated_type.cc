#include "formats/stated_type.h"

#include "analysis/domain/value_table.h"
#include "analysis/symbolic/size_table.h"

namespace anfer::formats {
namespace {

using analysis::ValueKind;
using Kind = ir::Type::Kind;

// Forgets what `type` does not share with `other`.
void Generalize(ir::Type& type, const ir::Type& other) {
  if (type.kind != other.kind || type.children.size() != other.children.size()) {
    type = {};
    return;
  }
  if (type.dtype != other.dtype) type.dtype = ir::DType::kUnknown;
  if (!other.has_rank || type.dims.size() != other.dims.size()) {
    type.has_rank = false;
    type.dims.clear();
  }
  for (size_t i = 0; i < type.dims.size(); ++i) {
    if (type.dims[i] != other.dims[i]) type.dims[i] = {};
  }
  for (size_t i = 0; i < type.children.size(); ++i) Generalize(type.children[i], other.children[i]);
}

ir::Type TypeAt(const analysis::ValueTable& values, analysis::ValueId id,
                absl::FunctionRef<ir::Dim(analysis::SizeId)> dim_of, int depth) {
  if (depth >= ir::kMaxTypeDepth) return {};
  const analysis::AbstractValue& value = values[id];
  // Tuples that share their items are exponentially larger as a tree.
  constexpr uint32_t kMaxNestedWeight = 1024;
  if (value.weight > kMaxNestedWeight &&
      (depth > 1 || value.weight > kMaxNestedWeight * value.children.size()))
    return {};
  ir::Type type;
  const auto inner = [&](analysis::ValueId item) {
    return TypeAt(values, item, dim_of, depth + 1);
  };
  const auto container = [&](Kind kind) {
    type.kind = kind;
    type.children.push_back(value.children.empty() ? ir::Type{} : inner(value.children[0]));
  };
  switch (value.kind) {
    case ValueKind::kTensor:
      type = {value.is_sparse ? Kind::kSparseTensor : Kind::kTensor, value.dtype, value.has_rank};
      if (value.is_scalar) type = {Kind::kScalar, value.dtype};
      type.dims.reserve(value.dims.size());
      for (const analysis::SizeId dim : value.dims) type.dims.push_back(dim_of(dim));
      break;
    case ValueKind::kTuple:
      type.kind = Kind::kTuple;
      for (const analysis::ValueId item : value.children) {
        type.children.push_back(inner(item));
      }
      break;
    case ValueKind::kList:
      container(Kind::kList);
      for (const analysis::ValueId item : value.children) {
        if (item != value.children[0]) Generalize(type.children[0], inner(item));
      }
      if (value.children.empty() && value.dtype != ir::DType::kUnknown) {
        type.children[0] = {Kind::kTensor, value.dtype};
      }
      break;
    case ValueKind::kOpenList:
      container(Kind::kList);
      break;
    case ValueKind::kOptional:
      container(Kind::kOptional);
      break;
    case ValueKind::kReference:
      container(Kind::kReference);
      break;
    case ValueKind::kMap:
      container(Kind::kMap);
      type.dtype = value.dtype;
      break;
    default:
      break;
  }
  return type;
}

}  // namespace

ir::Type TypeOf(const analysis::ValueTable& values, analysis::ValueId id,
                absl::FunctionRef<ir::Dim(analysis::SizeId)> dim_of) {
  return TypeAt(values, id, dim_of, 1);
}

const ir::Dim& StatedTypes::Of(analysis::SizeId size) {
  const auto [entry, added] = dims_.try_emplace(size);
  if (!added || !size.valid()) return entry->second;
  const analysis::SizeTable& sizes = inference_.values().sizes();
  if (const std::optional<int64_t> number = sizes.AsConstant(size)) {
    return entry->second = {ir::Dim::Kind::kNumber, *number};
  }
  const bool is_name = sizes.AsSymbol(size) != nullptr;
  return entry->second = {is_name ? ir::Dim::Kind::kName : ir::Dim::Kind::kFormula, 0,
                          inference_.Format(size, spelling_)};
}

ir::Type StatedTypes::Of(analysis::ValueId id) {
  return TypeOf(inference_.values(), id, [this](analysis::SizeId size) { return Of(size); });
}

}  // namespace anfer::formats
