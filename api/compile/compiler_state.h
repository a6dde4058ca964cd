#pragma once

#include <map>
#include <string>

#include "anfer/compile.h"
#include "optimizer/pass_manager.h"
#include "vm/bytecode.h"

namespace anfer::detail {

struct CompilerState {
  optimizer::PassManager passes;
  vm::Backends backends;
  std::map<std::string, UserPass> user_passes;
  std::map<std::string, UserKernel> kernels;
  std::map<std::string, decltype(vm::CodegenOptions::find_regions)> generators;
  bool replaces_grad = false;  // A user's pass has that name.
};

}  // namespace anfer::detail
