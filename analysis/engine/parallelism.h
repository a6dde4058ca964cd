#pragma once

#include <cstdint>

namespace anfer::analysis {

class Analysis;

// In applications. Work over span is the speed-up that unlimited threads could give.
struct Parallelism {
  uint64_t work = 0;  // Those of every context, each counted once.
  uint64_t span = 0;  // The longest chain of them that must be evaluated one after another.
};

// From the finished summaries, so it costs an analysis nothing and is the same on every schedule.
// A recursion counts with its last round only.
Parallelism MeasureParallelism(const Analysis& analysis);

}  // namespace anfer::analysis
