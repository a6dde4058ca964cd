#include "optimizer/passes/passes.h"
#include "specialize/prune.h"

namespace anfer::optimizer {

bool RemoveDeadCode(specialize::TypedModule& program) {
  const bool had_dead_nodes = specialize::RemoveDeadNodes(program);
  if (!specialize::RemoveUnreadResults(program)) return had_dead_nodes;
  specialize::RemoveDeadNodes(program);
  return true;
}

}  // namespace anfer::optimizer
