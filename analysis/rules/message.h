#pragma once

// A problem's message has a "{}" for each size or value, which gets its text only when it is shown.

#include <span>
#include <string>

#include "analysis/rules/rule.h"

namespace anfer::analysis {

// A message that says just this.
std::string WithoutGaps(std::string text);

// The message with the parts in its gaps, in order.
std::string Filled(std::string message, std::span<const std::string> parts);
// The problem's message with "?" for each size.
std::string WithoutSizes(const RuleProblem& problem);

}  // namespace anfer::analysis
