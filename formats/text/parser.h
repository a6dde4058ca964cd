#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/limits.h"
#include "ir/module.h"

namespace anfer::formats::text {

// Reads a program in the format of docs/text-format.md. The module is well formed, and keeps the
// text for its diagnostics. Throws ir::InputError.
ir::Module Parse(std::string source_text, std::string path, const ir::Limits& limits = {});

// Reads graphs into a module, where they may mention its top-level graphs and replace those of the
// same names. Everything else keeps its id. Returns the graphs that changed. Throws ir::InputError,
// and then leaves the module unusable.
std::vector<ir::GraphId> Revise(ir::Module& module, std::string source_text, std::string path,
                                const ir::Limits& limits = {});

// Reads one type, such as "float32[n, 3, h, w]". Throws ir::InputError.
ir::Type ParseType(std::string_view text);

}  // namespace anfer::formats::text
