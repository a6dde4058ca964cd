#pragma once

#include <vector>

#include "analysis/engine/options.h"
#include "optimizer/rule.h"

namespace anfer::detail {

// The rules of `simplify` that ask for bounds. They refer to `options`.
std::vector<optimizer::Rule> RangeRules(const analysis::Options& options);

}  // namespace anfer::detail
