#pragma once

// What ends an analysis before it is done. Each function throws ir::InputError.

#include <cstdint>

#include "analysis/engine/program.h"

namespace anfer::analysis {

void CheckCancellation(const Program& program);
void CheckWork(const Program& program, uint64_t nodes, uint64_t contexts);

// Refuses a program that is sure to pass the limits of CheckWork, in a small part of the time and
// memory that its analysis would take to get there. It refuses no program that would stay within.
void RefuseRunaway(const Program& program, ValueId entry_key);

}  // namespace anfer::analysis
