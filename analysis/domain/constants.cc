#include "analysis/domain/constants.h"

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "analysis/symbolic/size_table.h"
#include "ir/builder.h"

namespace anfer::analysis {

using ir::DType;

ValueId FromConstant(ValueTable& values, const ir::Module& module, const ir::Constant& constant) {
  using Kind = ir::Constant::Kind;
  const auto tag = static_cast<uint32_t>(constant.bits);
  switch (constant.kind) {
    case Kind::kNone:
      return kNone;
    case Kind::kScalar:
      return constant.dtype == DType::kFloat64
                 ? values.FloatScalar(std::bit_cast<double>(constant.bits))
                 : values.Scalar(constant.dtype, values.sizes().Constant(constant.bits));
    case Kind::kString:
      return values.String(constant.text);
    case Kind::kTensor:
      return values.FromLiteral(module[constant.tensor()]);
    case Kind::kToken:
      return values.Compound(ValueKind::kToken, {}, tag);
    case Kind::kDead:
      return values.Compound(ValueKind::kFunction, {});
    default:
      const ValueId callable = values.Compound(
          constant.kind == Kind::kGraph ? ValueKind::kClosure : ValueKind::kPrimitive, {}, tag);
      return values.Compound(ValueKind::kFunction, {&callable, 1});
  }
}

bool IsLiteral(const ValueTable& values, ValueId id) {
  const AbstractValue& value = values[id];
  if (value.kind == ValueKind::kString) return value.tag == 1;
  if (value.kind != ValueKind::kTensor || value.is_sparse || value.tag != 0) return id == kNone;
  if (value.dtype == DType::kFloat32 || value.dtype == DType::kFloat64) {
    return !value.reals.empty() &&
           std::all_of(value.reals.begin(), value.reals.end(),
                       [](const Real& real) { return real.kind == Real::Kind::kConstant; });
  }
  return ir::BitWidth(value.dtype) >= 8 && !value.elements.empty() &&
         std::all_of(value.elements.begin(), value.elements.end(), [&](SizeId element) {
           return values.sizes().AsConstant(element).has_value();
         });
}

std::string LiteralBytes(const ValueTable& values, ValueId id) {
  const AbstractValue& value = values[id];
  if (value.kind == ValueKind::kString) return std::string(value.text);
  std::string bytes;
  const auto append = [&](auto element) {
    bytes.append(reinterpret_cast<const char*>(&element), ir::BitWidth(value.dtype) / 8);
  };
  for (const SizeId element : value.elements)
    append(values.sizes().AsConstant(element).value_or(0));
  for (const Real& real : value.reals) {
    value.dtype == DType::kFloat32 ? append(static_cast<float>(real.constant))
                                   : append(real.constant);
  }
  return bytes;
}

ir::NodeId AddLiteral(const ValueTable& values, ValueId id, ir::Module& module) {
  const AbstractValue& value = values[id];
  ir::Builder build(module, ir::GraphId{});
  if (id == kNone) return build.None();
  if (value.kind == ValueKind::kString) return build.String(value.text);
  const auto number = [&](SizeId size) { return values.sizes().AsConstant(size).value_or(0); };
  if (value.is_scalar) {
    if (value.dtype == DType::kFloat64) return build.Float(value.reals[0].constant);
    const int64_t element = number(value.elements[0]);
    return value.dtype == DType::kBool ? build.Bool(element != 0) : build.Int(element);
  }
  std::vector<int64_t> dims;
  for (const SizeId dim : value.dims) dims.push_back(number(dim));
  return build.Tensor(value.dtype, dims, LiteralBytes(values, id));
}

}  // namespace anfer::analysis
