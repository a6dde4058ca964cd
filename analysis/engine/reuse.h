#pragma once

#include "analysis/engine/analysis.h"
#include "analysis/engine/context_cache.h"

namespace anfer::analysis {

// Gives the empty cache those summaries of the earlier analysis that hold of `program` too: the
// ones whose keys reach no changed graph.
void ReuseSummaries(const Predecessor& earlier, const Program& program, ContextCache& cache);

}  // namespace anfer::analysis
