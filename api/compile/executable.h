#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "anfer/compile.h"
#include "vm/bytecode.h"

namespace anfer::detail {

struct ExecutableState {
  std::shared_ptr<const vm::Bytecode> code;
  Result result;  // Says which arguments the code is for.
  std::string backend;
};

// Calls `run` with the context and the memory meter that the options ask for. Throws Error.
vm::RuntimeValue RunUnder(const vm::Bytecode& code, const RunOptions& options,
                          absl::FunctionRef<vm::RuntimeValue(vm::RunContext&)> run);

}  // namespace anfer::detail
