#pragma once

#include <string>
#include <vector>

namespace anfer::cli {

// Runs `anfer ARGUMENTS...` and returns its exit status. Throws nothing.
int Main(const std::vector<std::string>& arguments);

}  // namespace anfer::cli
