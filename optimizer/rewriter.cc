#include "optimizer/rewriter.h"

#include <algorithm>
#include <utility>

#include "ir/builder.h"
#include "ir/hash_tables.h"
#include "ir/scopes.h"

namespace anfer::optimizer {

using ir::GraphId;
using ir::NodeId;

NodeId Rewriter::Resolve(NodeId node) const {
  for (NodeId next = forward_.Get(node); next.valid(); next = forward_.Get(node)) node = next;
  return node;
}

NodeId Rewriter::Emit(NodeId callee, std::span<const NodeId> arguments, NodeFacts facts) {
  Place(program_.NewApply(graph_, callee, arguments, facts, module()[root_].location));
  return emitted_.back();
}

NodeId Rewriter::Emit(ir::Builtin builtin, std::span<const NodeId> arguments, NodeFacts facts) {
  return Emit(ir::Builder(module(), graph_).Function(builtin), arguments, facts);
}

bool Rewriter::Run(Visitor visit) {
  std::vector<GraphId> graphs = {module().entry()};
  ir::SideTable<GraphId, uint8_t> is_seen;
  is_seen[module().entry()] = 1;
  for (size_t next = 0; next < graphs.size(); ++next) {
    graph_ = graphs[next];
    RewriteGraph(visit);
    for (const std::function<void()>& task : std::exchange(tasks_, {})) task();
    ir::ForEachUse(module(), graph_, [&](NodeId use) {
      const GraphId mentioned = module().AsGraph(use);
      if (mentioned.valid() && std::exchange(is_seen[mentioned], 1) == 0)
        graphs.push_back(mentioned);
    });
  }
  return has_changed_;
}

void Rewriter::RewriteGraph(Visitor visit) {
  ir::Graph& graph = module()[graph_];
  // The ends of an ordering edge stay: an earlier node in their place could close a cycle.
  ir::HashSet<NodeId> pinned;
  for (const NodeId node : graph.body) {
    if (!module().Applies(node, ir::Builtin::kOrder)) continue;
    pinned.insert(module()[node].inputs.begin(), module()[node].inputs.end());
  }
  pending_.assign(graph.body.rbegin(), graph.body.rend());
  while (!pending_.empty()) {
    root_ = pending_.back();
    pending_.pop_back();
    for (NodeId& input : module()[root_].inputs) input = Resolve(input);
    const NodeId replacement = pinned.contains(root_) ? NodeId{} : visit(root_);
    if (replacement.valid()) {
      Inherit(replacement);
      Forward(root_, replacement);
      pending_.insert(pending_.end(), emitted_.rbegin(), emitted_.rend());
      has_changed_ = true;
    } else {
      has_changed_ |= !emitted_.empty();
      body_.insert(body_.end(), emitted_.begin(), emitted_.end());
      body_.push_back(root_);
    }
    emitted_.clear();
  }
  graph.body = body_;
  body_.clear();
  graph.result = Resolve(graph.result);
}

void Rewriter::Inherit(NodeId replacement) {
  if (std::find(emitted_.rbegin(), emitted_.rend(), replacement) == emitted_.rend()) return;
  if (!module()[root_].name.empty()) module()[replacement].name = module()[root_].name;
  const NodeFacts own = program_.FactsOf(replacement);
  program_.SetFacts(replacement, {program_.ValueOf(root_), own.may_fail,
                                  own.marks | program_.FactsOf(root_).marks});
}

}  // namespace anfer::optimizer
