#include "optimizer/simplify/inlining.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/call_graph.h"
#include "optimizer/passes/inline.h"

namespace anfer::optimizer {
namespace {

using ir::GraphId;
using ir::NodeId;

// Functions that call each other twice double at every level.
void CheckInlinedSize(const ir::Module& module, const std::vector<bool>& is_inlined,
                      const ir::Limits& limits) {
  struct Size {
    uint64_t nodes = 0;
    uint32_t nesting = 0;
  };
  const auto refuse = [&](std::string what, std::string_view limit) {
    throw ir::InputError("limit", module.PlaceOf(ir::LocationId{}),
                         ir::PastLimit("inlining the functions " + std::move(what), limit));
  };
  const ir::Scopes scopes(module);
  const ir::CallGraph calls(module, scopes);
  std::vector<Size> sizes(module.graph_count());
  uint64_t total = 0;
  for (const GraphId graph : calls.BottomUp()) {
    Size& size = sizes[graph.index];
    size.nodes = module[graph].body.size();
    for (const GraphId callee : scopes.Mentions(graph)) {
      const bool is_nested = module[callee].parent.valid();
      if (!is_nested && !is_inlined[callee.index]) continue;
      size.nodes = std::min(size.nodes + sizes[callee.index].nodes, limits.nodes + uint64_t{1});
      size.nesting = std::max(size.nesting, sizes[callee.index].nesting + (is_nested ? 1 : 0));
    }
    if (module[graph].parent.valid() || is_inlined[graph.index]) continue;
    if ((total += size.nodes) > limits.nodes)
      refuse(fmt::format("makes more than {} nodes", limits.nodes), "nodes");
    if (size.nesting > limits.nesting)
      refuse(fmt::format("nests graphs more than {} deep", limits.nesting), "nesting");
  }
}

}  // namespace

bool InlineFunctions(specialize::TypedModule& program, const Fences& fences, int opset,
                     const ir::Limits& limits) {
  const ir::Module& module = program.module();
  std::vector<bool> is_inlined;
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    is_inlined.push_back(graph != module.entry() && !module[graph].parent.valid() &&
                         !fences.IsForeign(graph) && InlinesWithoutCopies(program, graph, opset));
  }
  // A function that one call keeps is kept for all.
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    for (const NodeId call : module[graph].body) {
      const GraphId function = module.AsGraph(module[call].callee());
      if (function.valid() && (fences.Holds(call) || fences.IsForeign(graph)))
        is_inlined[function.index] = false;
    }
  }
  CheckInlinedSize(module, is_inlined, limits);
  Rewriter rewriter(program);
  return rewriter.Run([&](NodeId call) {
    const GraphId function = module.AsGraph(module[call].callee());
    return function.valid() && is_inlined[function.index] ? InlineCall(rewriter, function)
                                                          : NodeId{};
  });
}

}  // namespace anfer::optimizer
