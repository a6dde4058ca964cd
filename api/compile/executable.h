#pragma once

#include <string>

#include "anfer/compile.h"
#include "vm/bytecode.h"

namespace anfer::detail {

struct ExecutableState {
  vm::Bytecode code;
  Result result;  // Says which arguments the code is for.
  std::string backend;
};

}  // namespace anfer::detail
