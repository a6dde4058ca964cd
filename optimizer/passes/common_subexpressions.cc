#include <absl/container/inlined_vector.h>

#include "ir/hash_tables.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewriter.h"
#include "specialize/behaviour.h"

namespace anfer::optimizer {

using ir::NodeId;

// A repeated node that can fail goes too: had it been going to, the first would have.
bool MergeCommonSubexpressions(TypedModule& program) {
  const ir::Module& module = program.module();
  const specialize::Behaviour behaviour(program);
  Rewriter rewriter(program);
  ir::HashMap<std::pair<ir::GraphId, absl::InlinedVector<NodeId, 4>>, NodeId> first;
  return rewriter.Run([&](NodeId id) -> NodeId {
    const ir::Node& node = module[id];
    // Two loads under one token see the same snapshot.
    const bool is_snapshot = module.Applies(id, ir::Builtin::kLoad) &&
                             program.TokenKindOf(node.inputs.back()) == ir::Effects::kMemory;
    const specialize::Conduct conduct = behaviour.Of(id);
    if (conduct.is_random || (conduct.effects != ir::Effects::kNone && !is_snapshot)) return {};
    if (program.FactsOf(id).marks.is_duplicate) return {};
    const auto [entry, is_new] =
        first.try_emplace({node.owner, {node.inputs.begin(), node.inputs.end()}}, id);
    if (is_new) return {};
    NodeFacts facts = program.FactsOf(entry->second);
    facts.may_fail |= program.FactsOf(id).may_fail;
    facts.marks.is_kept |= program.FactsOf(id).marks.is_kept;
    program.SetFacts(entry->second, facts);
    return entry->second;
  });
}

}  // namespace anfer::optimizer
