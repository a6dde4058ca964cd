#pragma once

// What the requirements say about the sizes that a program accepts.

#include <vector>

#include "analysis/result/diagnostics.h"
#include "analysis/result/required_view.h"

namespace anfer::analysis {

// Warns of each dynamic axis that the requirements confine to one value, and of requirements that
// no sizes meet.
std::vector<Finding> CheckAcceptedSizes(const RequiredView& view, const Naming& naming);

// An error for each requirement that numbers among Options::dims break, with the nearest sizes that
// are accepted. `requirements` come from `open`, an analysis that leaves those sizes open.
std::vector<Finding> ExplainRefusedSizes(const Analysis& open,
                                         const std::vector<RawClaim>& requirements,
                                         const Options& options, const Naming& naming);

// The options without the numbers among their dims.
Options WithoutFixedSizes(Options options);

}  // namespace anfer::analysis
