#pragma once

#include <vector>

#include "analysis/result/entry_view.h"

namespace anfer::analysis {

// The requirements that every run meets, as conditions on the inputs' sizes alone. Each stands
// once, with the first node that imposes it.
std::vector<RawClaim> CollectRequirements(const Analysis& analysis, const EntryView& view);

// Every assumption of every context, in the entry's terms where it can be put in them.
std::vector<RawClaim> CollectAssumptions(const EntryView& view);

}  // namespace anfer::analysis
