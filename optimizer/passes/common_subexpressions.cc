#include <absl/algorithm/container.h>
#include <absl/container/inlined_vector.h>

#include <utility>

#include "ir/hash_tables.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewriter.h"
#include "platform/compiler.h"
#include "specialize/effect_analysis.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

// The applications seen so far. Most are listed beside their latest operand, which is in the cache.
class Applications {
 public:
  explicit Applications(const ir::Module& module) : module_(module), links_(module.node_count()) {}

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
      for (NodeId user = links_[latest.index].last_user; user.valid();
           user = links_[user.index].earlier_user) {
        if (absl::c_equal(module_[user].inputs, node.inputs)) return user;
        ++listed;
      }
      if (listed < kMaxListed) {
        links_[id.index].earlier_user = std::exchange(links_[latest.index].last_user, id);
        return id;
      }
    }
    return FindOrAddOther(node, id);
  }

 private:
  ANFER_NOINLINE NodeId FindOrAddOther(const ir::Node& node, NodeId id) {
    return others_.try_emplace({node.owner, {node.inputs.begin(), node.inputs.end()}}, id)
        .first->second;
  }

  static constexpr int kMaxListed = 6;
  struct Links {
    NodeId last_user;
    NodeId earlier_user;  // Of the operand beside which this node is listed.
  };

  const ir::Module& module_;
  std::vector<Links> links_;  // By node.
  ir::HashMap<std::pair<ir::GraphId, absl::InlinedVector<NodeId, 4>>, NodeId> others_;
};

class Merger {
 public:
  explicit Merger(TypedModule& program)
      : program_(program), effect_analysis_(program), seen_(program.module()) {}

  // A repeated node that can fail goes too: had it been going to, the first would have.
  ANFER_FLATTEN NodeId EarlierTwinOf(NodeId id) {
    const specialize::SideEffects side_effects = effect_analysis_.Of(id);
    if (side_effects.is_random || (side_effects.effects != ir::Effects::kNone && !IsSnapshot(id)))
      return {};
    const NodeFacts own = program_.FactsOf(id);
    if (own.marks.is_duplicate) return {};
    const NodeId first = seen_.FindOrAdd(id);
    if (first == id) return {};
    NodeFacts facts = program_.FactsOf(first);
    facts.may_fail |= own.may_fail;
    facts.marks.is_kept |= own.marks.is_kept;
    program_.SetFacts(first, facts);
    return first;
  }

 private:
  // Two loads under one token see the same snapshot.
  bool IsSnapshot(NodeId id) const {
    return program_.module().Applies(id, ir::Builtin::kLoad) &&
           program_.TokenKindOf(program_.module()[id].inputs.back()) == ir::Effects::kMemory;
  }

  TypedModule& program_;
  const specialize::EffectAnalysis effect_analysis_;
  Applications seen_;
};

}  // namespace

bool MergeCommonSubexpressions(TypedModule& program) {
  Merger merger(program);
  return Rewriter(program).Run([&](NodeId id) { return merger.EarlierTwinOf(id); });
}

}  // namespace anfer::optimizer
