// Orders effects, and the pure runs between them, by edges that hang from the result.

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "ir/scopes.h"
#include "optimizer/passes/passes.h"
#include "optimizer/primitives.h"
#include "specialize/effect_analysis.h"

namespace anfer::optimizer {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;
using specialize::TypedModule;
using Edge = std::pair<NodeId, NodeId>;

// The pure nodes between two effects.
class Run {
 public:
  Run(const ir::Module& module, const ir::Scopes& scopes) : module_(module), scopes_(scopes) {}

  void Add(NodeId node) {
    bool has_operand = false;
    ForEachOperand(node, [&](NodeId operand) { has_operand |= inside_.contains(operand); });
    if (IsPlumbing(node)) {
      if (has_operand) inside_.insert(node);
      return;
    }
    if (!has_operand) leaves_.push_back(node);
    MarkOperandsUsed(node);
    inside_.insert(node);
    members_.push_back(node);
  }

  void AddEdges(NodeId before, NodeId after, std::vector<Edge>& edges) const {
    for (const NodeId leaf : leaves_) {
      if (before.valid()) edges.emplace_back(before, leaf);
    }
    for (const NodeId member : members_) {
      if (after.valid() && !used_.contains(member)) edges.emplace_back(member, after);
    }
    if (before.valid() && after.valid()) edges.emplace_back(before, after);
  }

 private:
  // Never the end of an edge; dependence is traced through it.
  bool IsPlumbing(NodeId node) const {
    return module_.Applies(node, Builtin::kTuple) || module_.Applies(node, Builtin::kGetItem) ||
           module_.Applies(node, Builtin::kDepend) || module_.Applies(node, Builtin::kKeyword);
  }

  template <typename Visit>
  void ForEachOperand(NodeId node, const Visit& visit) const {
    for (const NodeId input : module_[node].inputs) {
      visit(input);
      const GraphId closure = module_.AsGraph(input);
      if (!closure.valid()) continue;
      for (const NodeId captured : scopes_.Captures(closure)) visit(captured);
    }
  }

  void MarkOperandsUsed(NodeId user) {
    for (std::vector<NodeId> pending = {user}; !pending.empty();) {
      const NodeId node = pending.back();
      pending.pop_back();
      ForEachOperand(node, [&](NodeId operand) {
        if (inside_.contains(operand) && used_.insert(operand).second && IsPlumbing(operand)) {
          pending.push_back(operand);
        }
      });
    }
  }

  const ir::Module& module_;
  const ir::Scopes& scopes_;
  std::vector<NodeId> members_;
  std::vector<NodeId> leaves_;
  ir::HashSet<NodeId> inside_;  // Members, and plumbing that depends on one.
  ir::HashSet<NodeId> used_;
};

bool OrderGraph(TypedModule& program, const specialize::EffectAnalysis& effect_analysis,
                const ir::Scopes& scopes, GraphId id) {
  ir::Module& module = program.module();
  ir::Graph& graph = module[id];
  std::vector<Edge> edges;
  std::optional<Run> run(std::in_place, module, scopes);
  NodeId last_effect;
  for (const NodeId node : graph.body) {
    if (module.Applies(node, Builtin::kOrder)) return false;
    if (effect_analysis.Of(node).effects == ir::Effects::kNone) {
      run->Add(node);
      continue;
    }
    run->AddEdges(std::exchange(last_effect, node), node, edges);
    run.emplace(module, scopes);
  }
  if (!last_effect.valid()) return false;
  run->AddEdges(last_effect, {}, edges);

  ir::Builder build(module, id);
  std::vector<NodeId> operands = {graph.result};
  for (const Edge& edge : edges) {
    operands.push_back(build.Apply(Builtin::kOrder, {edge.first, edge.second}));
    program.SetFacts(operands.back(), {analysis::kNone, false});
  }
  if (edges.empty()) {
    const std::span<const NodeId> inputs = module[graph.result].inputs;
    const bool is_kept = module.Applies(graph.result, Builtin::kDepend) &&
                         std::find(inputs.begin(), inputs.end(), last_effect) != inputs.end();
    if (graph.result == last_effect || is_kept) return false;
    operands.push_back(last_effect);
  }
  const analysis::ValueId value = program.Portable(program.ValueOf(graph.result));
  graph.result = build.Apply(Builtin::kDepend, operands);
  program.SetFacts(graph.result, {value, false});
  return true;
}

}  // namespace

bool AddControlDependencies(TypedModule& program) {
  if (!ListsEffects(program.module())) return false;
  program.EnsureCompact();
  const specialize::EffectAnalysis effect_analysis(program);
  const ir::Scopes scopes(program.module());
  bool has_changed = false;
  for (GraphId graph{0}; graph.index < program.module().graph_count(); ++graph.index) {
    has_changed |= OrderGraph(program, effect_analysis, scopes, graph);
  }
  return has_changed;
}

}  // namespace anfer::optimizer
