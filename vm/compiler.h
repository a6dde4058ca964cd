#pragma once

#include <string>
#include <vector>

#include "optimizer/pass_manager.h"
#include "vm/bytecode.h"

namespace anfer::vm {

// Specializes an analysed program, which has no errors, runs the default passes and generates code.
// With `options.checks` nothing is folded or merged, so that every value is computed and compared.
//
// `first_passes` run before the default ones.
//
// Code relies on the analysis's assumptions; analyse without them for code that is right on every
// input. Throws ir::InputError.
Bytecode Compile(analysis::Analysis& analysis, Backends& backends,
                 const CodegenOptions& options = {}, const optimizer::PassManager& passes = {},
                 std::span<const std::string> first_passes = {});

}  // namespace anfer::vm
