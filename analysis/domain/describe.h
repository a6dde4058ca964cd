#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "analysis/domain/value_table.h"
#include "ir/module.h"

namespace anfer::analysis {

// A value for people, as in "(i64 3, f32[n, 8], @f)". Functions are named after `module`; a very
// long text is cut short. docs/text-format.md lists the forms.
std::string Describe(const ValueTable& values, const ir::Module& module, ValueId value,
                     absl::FunctionRef<std::string(SizeId)> format_size);

// As above, with the local sizes numbered by first occurrence: "(i64 ?1, f32[?1, ?2])".
std::string Describe(const ValueTable& values, const ir::Module& module, ValueId value);

}  // namespace anfer::analysis
