#pragma once

// What the reports of `ranges` and `half` share.

#include <string>
#include <vector>

#include "anfer/ranges.h"

namespace anfer::ranges {

// Throws the result's first error, or one for a range that fits no input.
void RequireFittingRanges(const Result& result, const RangeDomain& domain);
// What the bounds rest on, for people.
std::vector<std::string> AssumptionsOf(const Result& result);
// Those that the range domain did not give.
std::vector<Diagnostic> OtherDiagnostics(const Result& result);

// "  ... and 3 more" and a newline, or nothing.
std::string AndMore(size_t count, size_t shown);
// A line for each, or for the first few.
std::string AssumptionLines(const std::vector<std::string>& assumptions, bool verbose);

}  // namespace anfer::ranges
