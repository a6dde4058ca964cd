#include "optimizer/rewriter.h"

#include <algorithm>
#include <utility>

#include "ir/hash_tables.h"
#include "ir/scopes.h"
#include "optimizer/primitives.h"

namespace anfer::optimizer {

using ir::GraphId;
using ir::NodeId;

NodeId Rewriter::Emit(NodeId callee, std::span<const NodeId> arguments, NodeFacts facts) {
  Place(program_.NewApply(graph_, callee, arguments, facts, module()[root_].location));
  return emitted_.back();
}

NodeId Rewriter::Emit(ir::Builtin builtin, std::span<const NodeId> arguments, NodeFacts facts) {
  return Emit(program_.Function(builtin), arguments, facts);
}

bool Rewriter::Run(Visitor visit) {
  std::vector<GraphId> graphs = {module().entry()};
  ir::SideTable<GraphId, uint8_t> is_seen;
  is_seen[module().entry()] = 1;
  const bool may_have_order = Lists(module(), ir::Builtin::kOrder);
  for (size_t next = 0; next < graphs.size(); ++next) {
    graph_ = graphs[next];
    RewriteGraph(visit, may_have_order);
    for (const std::function<void()>& task : std::exchange(tasks_, {})) task();
    if (graphs.size() == module().graph_count()) continue;
    ir::ForEachUse(module(), graph_, [&](NodeId use) {
      const GraphId mentioned = module().AsGraph(use);
      if (mentioned.valid() && std::exchange(is_seen[mentioned], 1) == 0)
        graphs.push_back(mentioned);
    });
  }
  return has_changed_;
}

void Rewriter::ResolveInputs() {
  const std::span<const NodeId> inputs = module()[root_].inputs;
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (const NodeId now = Resolve(inputs[at]); now != inputs[at])
      program_.SetInput(root_, at, now);
  }
}

void Rewriter::RewriteGraph(Visitor visit, bool may_have_order) {
  const ir::Graph& graph = module()[graph_];
  // The ends of an ordering edge stay: an earlier node in their place could close a cycle.
  ir::HashSet<NodeId> pinned;
  for (size_t at = 0; may_have_order && at < graph.body.size(); ++at) {
    const NodeId node = graph.body[at];
    if (module().Applies(node, ir::Builtin::kOrder))
      pinned.insert(module()[node].inputs.begin(), module()[node].inputs.end());
  }
  body_.reserve(graph.body.size());
  for (size_t next = 0; !pending_.empty() || next < graph.body.size();) {
    if (pending_.empty()) {
      root_ = graph.body[next++];
    } else {
      root_ = pending_.back();
      pending_.pop_back();
    }
    if (has_forwarded_) ResolveInputs();
    const NodeId replacement = may_have_order && pinned.contains(root_) ? NodeId{} : visit(root_);
    if (replacement.valid()) {
      Inherit(replacement);
      Forward(root_, replacement);
      pending_.insert(pending_.end(), emitted_.rbegin(), emitted_.rend());
      has_changed_ = true;
    } else {
      has_changed_ |= !emitted_.empty();
      for (const NodeId node : emitted_) body_.push_back(node);
      body_.push_back(root_);
    }
    emitted_.clear();
  }
  if (has_changed_ || has_forwarded_) {
    ir::Graph& edited = program_.Edit(graph_);
    edited.body = body_;
    edited.result = Resolve(edited.result);
  }
  body_.clear();
}

void Rewriter::Inherit(NodeId replacement) {
  if (std::find(emitted_.rbegin(), emitted_.rend(), replacement) == emitted_.rend()) return;
  if (!module()[root_].name.empty()) module()[replacement].name = module()[root_].name;
  const NodeFacts own = program_.FactsOf(replacement);
  program_.SetFacts(replacement, {program_.ValueOf(root_), own.may_fail,
                                  own.marks | program_.FactsOf(root_).marks});
}

}  // namespace anfer::optimizer
