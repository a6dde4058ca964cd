#pragma once

// The ways to run a model and its simplified form.

#include <string>
#include <vector>

#include "api/compile/simplified_state.h"

namespace anfer::detail {

// Each sample is given to `before`, and then to `after`. Failures throw std::runtime_error.
struct Runners {
  CheckOptions::Session before;
  CheckOptions::Session after;
  std::vector<std::string> made_up;  // The operators that do not really run.
};

// Unless it `makes_up` their results, operators without a kernel throw.
Runners NativeRunners(const SimplifiedState& state, bool makes_up);
// `simplified` is the written model.
Runners RuntimeRunners(const SimplifiedState& state, const std::string& simplified,
                       const CheckOptions::Runtime& runtime);

}  // namespace anfer::detail
