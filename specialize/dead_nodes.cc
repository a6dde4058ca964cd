#include <vector>

#include "platform/compiler.h"
#include "specialize/effect_analysis.h"
#include "specialize/prune.h"

namespace anfer::specialize {
namespace {

using ir::GraphId;
using ir::NodeId;

// Goes backwards through each graph that a live node mentions, so that it meets a node's users
// first. Only a capture is found to be live later than that.
class Liveness {
 public:
  explicit Liveness(const TypedModule& program)
      : module_(program.module()), effect_analysis_(program), is_live_(module_.node_count(), 0) {
    Visit(module_.entry());
    while (!pending_.empty()) {
      const NodeId node = pending_.back();
      pending_.pop_back();
      for (const NodeId input : module_[node].inputs) Mark(input, {});
      const GraphId graph = module_.AsGraph(node);
      if (graph.valid() && graph != module_.entry()) Visit(graph);
    }
  }

  bool IsLive(NodeId node) const { return is_live_[node.index] != 0; }
  // The graphs that are reached, and may have dead nodes.
  const std::vector<GraphId>& suspects() const { return suspects_; }

 private:
  // The visit of `visited` will come to its own nodes by itself.
  void Mark(NodeId node, GraphId visited) {
    if (IsLive(node)) return;
    is_live_[node.index] = 1;
    if (!visited.valid() || module_[node].owner != visited) pending_.push_back(node);
  }

  bool MustRun(NodeId node) const {
    const SideEffects side_effects = effect_analysis_.Of(node);
    const auto is = [&](ir::OpId id) { return module_.Applies(node, id); };
    return side_effects.may_fail || (side_effects.effects != ir::Effects::kNone && !is(op::kLoad) &&
                                     !is(op::kRef) && !is(op::kRead) && !is(op::kNew));
  }

  ANFER_FLATTEN void Visit(GraphId id) {
    const ir::Graph& graph = module_[id];
    Mark(graph.result, id);
    for (const ir::Parameter& parameter : graph.parameters) {
      if (parameter.default_value.valid()) Mark(parameter.default_value, id);
    }
    bool is_suspect = false;
    for (size_t at = graph.body.size(); at-- > 0;) {
      const NodeId node = graph.body[at];
      if (!IsLive(node) && !MustRun(node)) {
        is_suspect = true;
        continue;
      }
      is_live_[node.index] = 1;
      for (const NodeId input : module_[node].inputs) Mark(input, id);
    }
    if (is_suspect) suspects_.push_back(id);
  }

  const ir::Module& module_;
  const EffectAnalysis effect_analysis_;
  std::vector<uint8_t> is_live_;
  std::vector<NodeId> pending_;
  std::vector<GraphId> suspects_;
};

}  // namespace

bool RemoveDeadNodes(TypedModule& program) {
  const Liveness liveness(program);
  size_t removed = 0;
  for (const GraphId graph : liveness.suspects()) {
    removed += std::erase_if(program.Edit(graph).body,
                             [&](NodeId node) { return !liveness.IsLive(node); });
  }
  return removed > 0;
}

bool RemoveDeadCode(TypedModule& program) {
  const bool had_dead_nodes = RemoveDeadNodes(program);
  if (!RemoveUnreadResults(program)) return had_dead_nodes;
  RemoveDeadNodes(program);
  return true;
}

}  // namespace anfer::specialize
