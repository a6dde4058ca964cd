#pragma once

// What the VM knows of the dialects in ir/dialects/linked.h.

#include <memory>

#include "vm/operation.h"

namespace anfer::vm {

// Null for an operator without a kernel.
std::unique_ptr<Operation> PrepareLinkedOperator(const ir::Primitive& primitive);

}  // namespace anfer::vm
