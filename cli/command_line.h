#pragma once

#include <string>
#include <vector>

#include "anfer/simplify.h"
#include "cli/modules.h"

namespace anfer::cli {

// Runs `anfer ARGUMENTS...` and returns its exit status. Throws nothing. `simplify --check` may use
// the runtime. Without `run_module`, Python takes the process over if it is given a PyTorch module.
int Main(const std::vector<std::string>& arguments, const CheckOptions::Runtime& runtime = {},
         const ModuleRunner& run_module = {});

}  // namespace anfer::cli
