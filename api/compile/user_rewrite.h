#pragma once

#include "analysis/engine/options.h"
#include "anfer/compile.h"
#include "optimizer/rule.h"

namespace anfer::detail {

// Offers the editor's root to the rewrite, and gives its replacement, if there is one.
ir::NodeId OfferRoot(optimizer::Editor& editor, const UserRewrite& rewrite,
                     const analysis::Options& options);

// A rule that offers each application to the rewrite once. `options` are those of the analysis,
// whose custom rules type the new nodes. It refers to them.
optimizer::Rule RuleOf(const std::string& name, UserRewrite rewrite,
                       const analysis::Options& options);

}  // namespace anfer::detail
