#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace anfer::ir {

// " (did you mean 'height'?)" for the known name that is nearest to a wrong one, or nothing if
// none is near.
std::string DidYouMean(std::string_view wrong, const std::vector<std::string>& known);

}  // namespace anfer::ir
