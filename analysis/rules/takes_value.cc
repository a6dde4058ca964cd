#include "analysis/rules/takes_value.h"

#include "ir/primitive.h"
#include "ir/signature.h"

namespace anfer::analysis {

Truth TakesValue(ir::OpId op, int opset, const ValueTable& values, ValueId id) {
  const ir::Signature* signature = ir::MakePrimitive(op, opset).signature;
  const AbstractValue* value = &values[id];
  ir::TypeSet needed = 0;
  if (value->kind == ValueKind::kOptional) {
    needed |= ir::kOptionalTypes;
    if (!value->children.empty()) value = &values[value->children[0]];
  }
  if (IsList(*value)) {
    needed |= ir::kSequenceTypes;
    if (!value->children.empty()) value = &values[value->children[0]];
  }
  // Sequences and optionals hold only the dtypes that came before bfloat16.
  if (signature == nullptr || value->is_sparse || value->kind == ValueKind::kMap ||
      (needed != 0 && value->dtype >= ir::DType::kBFloat16)) {
    return Truth::kNo;
  }
  if (value->dtype != ir::DType::kUnknown) needed |= ir::TypeSetOf(value->dtype);
  if ((signature->types[0] & needed) != needed) return Truth::kNo;
  return value->dtype != ir::DType::kUnknown ? Truth::kYes : Truth::kUnknown;
}

}  // namespace anfer::analysis
