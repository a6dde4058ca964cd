#pragma once

#include <string>
#include <vector>

#include "anfer/simplify.h"

namespace anfer::cli {

// Runs `anfer ARGUMENTS...` and returns its exit status. Throws nothing. `simplify --check` may use
// the runtime.
int Main(const std::vector<std::string>& arguments, const CheckOptions::Runtime& runtime = {});

}  // namespace anfer::cli
