#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "optimizer/rewrite_options.h"
#include "specialize/typed_module.h"

namespace anfer::optimizer {

struct Rule;

// How often each rule applied, by its name. Rules that never did are left out.
using RuleUses = std::map<std::string, uint64_t>;

// Replaces each node by the first rule that matches it and has the licence, until none does. Adds
// to `uses`. Returns whether the program changed, and so must be swept.
//
// A rule that may let a failing run succeed needs no licence at a node that cannot fail. One that
// rounds is never applied to floats that go on to become sizes, indices or conditions.
bool ApplyRules(specialize::TypedModule& program, std::span<const Rule* const> rules,
                const RewriteOptions& options, RuleUses& uses);

}  // namespace anfer::optimizer
