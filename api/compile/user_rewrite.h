#pragma once

#include "analysis/engine/options.h"
#include "anfer/compile.h"
#include "optimizer/rule.h"

namespace anfer::detail {

// A rule that offers each application to the rewrite once. `options` are those of the analysis,
// whose custom rules type the new nodes. It refers to the last two arguments.
optimizer::Rule RuleOf(const std::string& name, const UserRewrite& rewrite,
                       const analysis::Options& options);

}  // namespace anfer::detail
