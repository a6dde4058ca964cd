#pragma once

#include <optional>

#include "api/state.h"

namespace anfer::detail {

// The result's program, analysed under other options by an engine of its own. Nothing if the
// options contradict each other, or a limit is passed.
std::optional<Result> Reanalysed(const ResultState& state, analysis::Options options);

}  // namespace anfer::detail
