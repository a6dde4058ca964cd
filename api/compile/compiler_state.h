#pragma once

#include "anfer/compile.h"
#include "optimizer/pass_manager.h"
#include "vm/backends.h"

namespace anfer::detail {

struct CompilerState {
  optimizer::PassManager passes;
  vm::Backends backends;
  bool replaces_grad = false;  // A user's pass has that name.
};

}  // namespace anfer::detail
