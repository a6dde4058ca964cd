#include "optimizer/passes/inline.h"

#include <algorithm>

#include "ir/call_graph.h"
#include "optimizer/nesting.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/signatures.h"
#include "specialize/copier.h"

namespace anfer::optimizer {
namespace {

using ir::GraphId;
using ir::NodeId;

// A graph with several callers is inlined up to this many nodes, its own inlined calls included.
constexpr size_t kSmallGraph = 16;

// The graphs that are mentioned once, or are small and not recursive. So no program grows by more
// than a constant factor.
std::vector<bool> ChooseGraphs(const ir::Module& module) {
  const ir::Scopes scopes(module);
  const ir::CallGraph calls(module, scopes);
  std::vector<uint32_t> mentions(module.graph_count(), 0);
  for (const GraphId graph : calls.BottomUp()) {
    for (const GraphId callee : scopes.Mentions(graph)) ++mentions[callee.index];
  }
  std::vector<bool> chosen(module.graph_count(), false);
  std::vector<size_t> sizes(module.graph_count(), 0);
  for (const GraphId graph : calls.BottomUp()) {
    size_t& size = sizes[graph.index];
    size = calls.IsRecursive(graph) ? kSmallGraph + 1 : module[graph].body.size();
    for (const GraphId callee : scopes.Mentions(graph)) {
      const bool is_copied = chosen[callee.index] || module[callee].parent.valid();
      if (is_copied) size = std::min(size + sizes[callee.index], kSmallGraph + 1);
    }
    chosen[graph.index] = graph != module.entry() && !module[graph].fused &&
                          !module[graph].recomputes &&
                          (mentions[graph.index] == 1 || size <= kSmallGraph);
  }
  return chosen;
}

}  // namespace

NodeId InlineCall(Rewriter& rewriter, GraphId id) {
  TypedModule& program = rewriter.program();
  const ir::Module& module = program.module();
  const std::span<const NodeId> arguments = module[rewriter.root()].arguments();
  const ir::Graph& callee = module[id];
  specialize::Marks around = program.FactsOf(rewriter.root()).marks;
  around.is_kept = false;
  specialize::Copier copier(program, program, [&](NodeId use) { return rewriter.Resolve(use); });
  copier.Expect(id);
  copier.BindScope(id, rewriter.graph());
  for (size_t at = 0; at < arguments.size(); ++at)
    copier.Bind(callee.parameters[at].node, arguments[at]);
  for (const NodeId node : callee.body) {
    const NodeId copy = copier.CopyApply(node, rewriter.graph());
    const NodeFacts facts = program.FactsOf(copy);
    program.SetFacts(copy, {program.Portable(facts.value), facts.may_fail, facts.marks | around});
    rewriter.Place(copy);
  }
  const NodeId result = copier.Map(callee.result);
  copier.Finish();
  return result;
}

bool Inline(TypedModule& program) {
  ir::Module& module = program.module();
  if (module.graph_count() == 1) return false;
  const std::vector<bool> chosen = ChooseGraphs(module);
  Rewriter rewriter(program);
  const Signatures signatures(rewriter);
  return rewriter.Run([&](NodeId call) -> NodeId {
    const std::span<const NodeId> arguments = module[call].arguments();
    const GraphId id = module.AsGraph(module[call].callee());
    // The copy of a graph that the call is within would hold the call again.
    if (id.index >= chosen.size() || !chosen[id.index] ||
        !signatures.TakesPlainly(id, arguments.size()) || IsWithin(module, rewriter.graph(), id)) {
      return {};
    }
    return InlineCall(rewriter, id);
  });
}

}  // namespace anfer::optimizer
