#pragma once

#include "analysis/domain/join_policy.h"

namespace anfer::analysis {

// Python's loose joins: a scalar joins a number of another type, and none joins anything.
const JoinPolicy& NumpyJoinPolicy();

}  // namespace anfer::analysis
