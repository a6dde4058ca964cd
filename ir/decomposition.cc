#include "ir/decomposition.h"

#include <utility>

#include "ir/op_table.h"
#include "ir/registry.h"

namespace anfer::ir {
namespace {

// Back ends are surer to know this operator set than the newest.
constexpr int kDecompositionOpset = 21;

}  // namespace

Expr Expr::Op(OpId id, std::initializer_list<Expr> more, std::vector<Attribute> attributes) const {
  std::vector<Decomposer::Handle> operands = {handle};
  for (const Expr& each : more) operands.push_back(each.handle);
  return {code,
          code->Apply(MakePrimitive(id, kDecompositionOpset, std::move(attributes)), operands)};
}

Expr Expr::Like(float number) const {
  const Expr constant = {
      code, code->Apply(
                MakePrimitive(op::kConstant, kDecompositionOpset, {{"value_float", number}}), {})};
  return constant.Op(op::kCastLike, {*this});
}

Expr Decomposer::operator[](size_t operand) {
  if (!Has(operand)) RefuseOperands("operand " + std::to_string(operand + 1) + " is missing");
  return {this, static_cast<Handle>(operand)};
}

Decomposition DecompositionOf(const Primitive& primitive) {
  const bool applies =
      primitive.is_listed && primitive.outputs == 1 && OpVersions(primitive.id).Contains(primitive);
  return applies ? RowOf(primitive.id).decomposition : nullptr;
}

}  // namespace anfer::ir
