#include "formats/onnx/operator_counts.h"

#include <vector>

#include "ir/call_graph.h"

namespace anfer::formats::onnx {

std::map<std::string, uint64_t> CountOperators(const ir::Module& module) {
  const ir::Scopes scopes(module);
  const ir::CallGraph calls(module, scopes);
  std::vector<uint64_t> runs(module.graph_count(), 0);
  runs[module.entry().index] = 1;
  ir::SideTable<ir::NodeId, uint64_t> by_callee;
  for (auto graph = calls.BottomUp().rbegin(); graph != calls.BottomUp().rend(); ++graph) {
    for (const ir::GraphId callee : scopes.Mentions(*graph))
      runs[callee.index] += runs[graph->index];
    for (const ir::NodeId node : module[*graph].body)
      by_callee[module[node].callee()] += runs[graph->index];
  }
  std::map<std::string, uint64_t> counts;
  for (ir::NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const ir::Primitive* primitive = module.AsPrimitive(node);
    if (primitive == nullptr || by_callee.Get(node) == 0) continue;
    if (primitive->builtin == ir::Builtin::kSwitch) counts["If"] += by_callee.Get(node);
    if (primitive->version != 0) counts[primitive->QualifiedName()] += by_callee.Get(node);
  }
  return counts;
}

}  // namespace anfer::formats::onnx
