#pragma once

#include "specialize/typed_module.h"

namespace anfer::analysis {
class Analysis;
}

namespace anfer::specialize {

struct SpecializeOptions {
  // Replaces known values by constants and removes what is then unused. Without it, every value
  // that the analysis speaks of is still computed, and so can be checked.
  bool folds = true;
  // Whether the entry asserts the user's facts.
  bool asserts_facts = true;
};

// One typed graph for each reachable context. No graph is nested, has a default (but the entry) or
// is called with keywords, and no primitive is passed as a value. Sizes stay formulas.
//
// The analysis must have found no error. It may be asked to solve more contexts.
TypedModule Specialize(analysis::Analysis& analysis, const SpecializeOptions& options = {});

}  // namespace anfer::specialize
