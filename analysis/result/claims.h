#pragma once

#include <vector>

#include "analysis/result/entry_view.h"

namespace anfer::analysis {

// The requirements that every run meets, as conditions on the inputs' sizes alone. Each stands
// once, with the first node that imposes it.
std::vector<RawClaim> CollectRequirements(const Analysis& analysis, const EntryView& view);

// Every assumption of every context, in the entry's terms where it can be put in them. One that an
// earlier node requires anyway is left out; a later requirement may itself rest on the assumption.
std::vector<RawClaim> CollectAssumptions(const Analysis& analysis, const EntryView& view);

// What the claims say together, as SimplifyConjunction puts it.
std::vector<RawClaim> Simplified(const Algebra& algebra, const std::vector<RawClaim>& claims);

}  // namespace anfer::analysis
