#pragma once

// --range INPUT=LOW:HIGH, for the commands that bound values.

#include <string>
#include <vector>

#include "anfer/ranges.h"
#include "cli/command.h"

namespace anfer::cli {

void DeclareInputRanges(Flags& flags, std::vector<std::string>& ranges);
// Throws UsageError.
InputRanges ReadInputRanges(const std::vector<std::string>& flags);

}  // namespace anfer::cli
