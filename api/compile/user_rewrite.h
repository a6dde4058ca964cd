#pragma once

#include "analysis/engine/options.h"
#include "anfer/compile.h"
#include "specialize/typed_module.h"

namespace anfer::detail {

// Offers each application of the program to the rewrite once. Whether any was replaced. `options`
// are those of the analysis, whose custom rules type the new nodes.
bool RunUserRewrite(const UserRewrite& rewrite, const analysis::Options& options,
                    specialize::TypedModule& program);

}  // namespace anfer::detail
