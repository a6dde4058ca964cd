#pragma once

#include <memory>

#include "anfer/compile.h"
#include "vm/operation.h"

namespace anfer::detail {

std::unique_ptr<vm::Operation> AdaptKernel(UserKernel kernel, const ir::Primitive& primitive);

}  // namespace anfer::detail
