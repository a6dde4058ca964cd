#include <absl/algorithm/container.h>
#include <absl/container/inlined_vector.h>

#include <utility>

#include "ir/hash_tables.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewriter.h"
#include "specialize/effect_analysis.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

// The applications seen so far. Most are listed beside their latest operand, which is in the cache.
class Applications {
 public:
  explicit Applications(const ir::Module& module) : module_(module) {}

  // The first that equals this one, which may be itself.
  NodeId FindOrAdd(NodeId id) {
    const ir::Node& node = module_[id];
    NodeId latest;
    for (const NodeId input : node.inputs) {
      if (module_[input].owner != node.owner) continue;
      if (!latest.valid() || input.index > latest.index) latest = input;
    }
    if (latest.valid()) {
      int listed = 0;
      for (NodeId user = last_user_.Get(latest); user.valid(); user = earlier_user_.Get(user)) {
        if (absl::c_equal(module_[user].inputs, node.inputs)) return user;
        ++listed;
      }
      if (listed < kMaxListed) {
        earlier_user_[id] = std::exchange(last_user_[latest], id);
        return id;
      }
    }
    return others_.try_emplace({node.owner, {node.inputs.begin(), node.inputs.end()}}, id)
        .first->second;
  }

 private:
  static constexpr int kMaxListed = 6;

  const ir::Module& module_;
  ir::SideTable<NodeId, NodeId> last_user_;
  ir::SideTable<NodeId, NodeId> earlier_user_;
  ir::HashMap<std::pair<ir::GraphId, absl::InlinedVector<NodeId, 4>>, NodeId> others_;
};

}  // namespace

// A repeated node that can fail goes too: had it been going to, the first would have.
bool MergeCommonSubexpressions(TypedModule& program) {
  const ir::Module& module = program.module();
  const specialize::EffectAnalysis effect_analysis(program);
  Rewriter rewriter(program);
  Applications seen(module);
  return rewriter.Run([&](NodeId id) -> NodeId {
    const ir::Node& node = module[id];
    // Two loads under one token see the same snapshot.
    const bool is_snapshot = module.Applies(id, ir::Builtin::kLoad) &&
                             program.TokenKindOf(node.inputs.back()) == ir::Effects::kMemory;
    const specialize::SideEffects side_effects = effect_analysis.Of(id);
    if (side_effects.is_random || (side_effects.effects != ir::Effects::kNone && !is_snapshot))
      return {};
    if (program.FactsOf(id).marks.is_duplicate) return {};
    const NodeId first = seen.FindOrAdd(id);
    if (first == id) return {};
    NodeFacts facts = program.FactsOf(first);
    facts.may_fail |= program.FactsOf(id).may_fail;
    facts.marks.is_kept |= program.FactsOf(id).marks.is_kept;
    program.SetFacts(first, facts);
    return first;
  });
}

}  // namespace anfer::optimizer
