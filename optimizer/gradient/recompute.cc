// Has backward nodes use duplicates of the forward nodes that are not to be stored:
//
//   a = exp(x); f(a, dy)  =>  a = exp(x); a' = exp(depend(x, dy)); f(a', dy)

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "optimizer/passes/passes.h"
#include "specialize/effect_analysis.h"

namespace anfer::optimizer {
namespace {

using ir::GraphId;
using ir::NodeId;
using specialize::TypedModule;

bool IsWanted(const TypedModule& program, NodeId node) {
  const specialize::Marks marks = program.FactsOf(node).marks;
  const ir::Primitive* primitive = program.module().AppliedPrimitive(node);
  const int64_t usual = marks.is_in_scope ? 1 : 0;
  return !marks.is_kept &&
         (primitive != nullptr ? primitive->Int("_recompute", usual) : usual) != 0;
}

// In a compact program, a node's operands have lower ids than it has.
std::vector<bool> Select(const TypedModule& program) {
  const ir::Module& module = program.module();
  std::vector<bool> is_selected(module.node_count(), false);
  std::vector<bool> is_late(module.node_count(), false);
  std::optional<specialize::EffectAnalysis> effect_analysis;
  for (NodeId id{0}; id.index < module.node_count(); ++id.index) {
    const ir::Node& node = module[id];
    if (node.kind != ir::NodeKind::kApply) continue;
    // A later step of training may start from an earlier gradient.
    is_late[id.index] = program.FactsOf(id).marks.is_backward ||
                        (!module.Applies(id, op::kVariable) &&
                         std::any_of(node.inputs.begin(), node.inputs.end(),
                                     [&](NodeId input) { return is_late[input.index]; }));
    if (is_late[id.index] || !IsWanted(program, id)) continue;
    if (!effect_analysis) effect_analysis.emplace(program);
    const specialize::SideEffects side_effects = effect_analysis->Of(id);
    is_selected[id.index] = side_effects.effects == ir::Effects::kNone && !side_effects.is_random;
  }
  return is_selected;
}

class Duplicator {
 public:
  Duplicator(TypedModule& program, const std::vector<bool>& is_selected, GraphId graph)
      : program_(program), module_(program.module()), is_selected_(is_selected), graph_(graph) {}

  bool Run() {
    for (const NodeId node : std::exchange(module_[graph_].body, {})) {
      if (program_.FactsOf(node).marks.is_backward) Redirect(node);
      module_[graph_].body.push_back(node);
    }
    return !duplicates_.empty();
  }

 private:
  bool IsSelected(NodeId node) const {
    return node.index < is_selected_.size() && is_selected_[node.index];
  }
  bool IsComputed(NodeId node) const { return module_.AsConstant(node) == nullptr; }

  void Redirect(NodeId user) {
    const std::span<NodeId> inputs = module_[user].inputs;
    std::vector<NodeId> others;
    for (const NodeId input : inputs) {
      if (!IsSelected(input) && IsComputed(input)) others.push_back(input);
    }
    for (NodeId& input : inputs) {
      if (IsSelected(input)) input = DuplicateOf(input, others);
    }
  }

  NodeId DuplicateOf(NodeId original, const std::vector<NodeId>& awaited) {
    for (std::vector<NodeId> pending = {original}; !pending.empty();) {
      const NodeId node = pending.back();
      const size_t depth = pending.size();
      for (const NodeId input : module_[node].inputs) {
        if (IsSelected(input) && !duplicates_.contains(input)) pending.push_back(input);
      }
      if (pending.size() > depth) continue;
      pending.pop_back();
      if (duplicates_.contains(node)) continue;
      const NodeId duplicate = Duplicate(node, awaited);
      duplicates_[node] = duplicate;
    }
    return duplicates_.at(original);
  }

  // One that follows another duplicate waits through that.
  NodeId Duplicate(NodeId original, const std::vector<NodeId>& awaited) {
    std::vector<NodeId> inputs(module_[original].inputs.begin(), module_[original].inputs.end());
    bool waits = awaited.empty();
    for (NodeId& input : inputs) {
      if (!IsSelected(input)) continue;
      input = duplicates_.at(input);
      waits = true;
    }
    const auto source = std::find_if(inputs.begin() + 1, inputs.end(),
                                     [&](NodeId input) { return IsComputed(input); });
    if (!waits && source != inputs.end()) {
      std::vector<NodeId> operands = {ir::Builder(module_, graph_).Function(ir::Builtin::kDepend),
                                      *source};
      operands.insert(operands.end(), awaited.begin(), awaited.end());
      *source = Append(operands, *source);
    }
    const NodeId duplicate = Append(inputs, original);
    module_[duplicate].name = module_[original].name;
    return duplicate;
  }

  NodeId Append(std::span<const NodeId> inputs, NodeId like) {
    const specialize::NodeFacts facts = {program_.Portable(program_.ValueOf(like)),
                                         false,
                                         {.is_backward = true, .is_duplicate = true}};
    return module_[graph_].body.emplace_back(
        program_.NewApply(graph_, inputs[0], inputs.subspan(1), facts, module_[like].location));
  }

  TypedModule& program_;
  ir::Module& module_;
  const std::vector<bool>& is_selected_;
  GraphId graph_;
  ir::HashMap<NodeId, NodeId> duplicates_;
};

}  // namespace

bool Recompute(TypedModule& program) {
  if (!program.has_backward_nodes()) return false;
  program.EnsureCompact();
  const std::vector<bool> is_selected = Select(program);
  bool has_changed = false;
  for (GraphId graph{0}; graph.index < program.module().graph_count(); ++graph.index) {
    has_changed |= Duplicator(program, is_selected, graph).Run();
  }
  return has_changed;
}

}  // namespace anfer::optimizer
