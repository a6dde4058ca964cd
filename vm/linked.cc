#include "vm/linked.h"

namespace anfer::vm {

std::unique_ptr<Operation> PrepareLinkedOperator(const ir::Primitive& primitive) {
  if (auto on_memory = PrepareMemoryOperator(primitive)) return on_memory;
  if (primitive.domain == ir::kIntrinsics) return PrepareIntrinsic(primitive);
  std::unique_ptr<Operation> on_lists = PrepareListOperator(primitive);
  return on_lists != nullptr ? std::move(on_lists) : PrepareTensorOperator(primitive);
}

}  // namespace anfer::vm
