// Result::Operations.

#include <absl/container/flat_hash_map.h>

#include "api/convert.h"
#include "api/state.h"
#include "formats/stated_type.h"

namespace anfer {
namespace {

using ir::Builtin;
using ir::NodeId;

// The graph that a node calls directly, if any.
ir::GraphId CalleeOf(const ir::Module& module, NodeId node) {
  return module.AsGraph(module[node].callee());
}

// The graphs that direct calls reach, callers first, with how often one run calls each. A graph in
// or beneath a recursion is left out.
std::vector<std::pair<ir::GraphId, int64_t>> CallCounts(const ir::Module& module) {
  std::vector<int64_t> callers(module.graph_count());
  for (std::vector<ir::GraphId> stack = {module.entry()}; !stack.empty();) {
    const ir::Graph& graph = module[stack.back()];
    stack.pop_back();
    for (const NodeId node : graph.body) {
      const ir::GraphId callee = CalleeOf(module, node);
      if (callee.valid() && callers[callee.index]++ == 0 && callee != module.entry()) {
        stack.push_back(callee);
      }
    }
  }
  std::vector<int64_t> counts(module.graph_count());
  std::vector<std::pair<ir::GraphId, int64_t>> order = {{module.entry(), 1}};
  for (size_t next = 0; next < order.size(); ++next) {
    const auto [graph, count] = order[next];
    for (const NodeId node : module[graph].body) {
      const ir::GraphId callee = CalleeOf(module, node);
      if (!callee.valid() || callee == module.entry()) continue;
      int64_t& total = counts[callee.index];
      if (__builtin_add_overflow(total, count, &total)) {
        detail::Fail("limit", "a function is called more often than can be counted");
      }
      if (--callers[callee.index] == 0) order.emplace_back(callee, total);
    }
  }
  return order;
}

class Lister {
 public:
  explicit Lister(const analysis::Inference& inference)
      : inference_(inference),
        module_(inference.module()),
        types_(inference, analysis::Spelling::kReport) {}

  std::vector<Operation> List() && {
    const std::vector<std::pair<ir::GraphId, int64_t>> graphs = CallCounts(module_);
    for (const auto& [graph, count] : graphs) listed_[graph] = 1;
    for (const auto& [graph, count] : graphs) {
      for (const ir::Parameter& parameter : module_[graph].parameters) {
        has_default_[parameter.node] = parameter.default_value.valid() ? 1 : 0;
      }
      for (const NodeId node : module_[graph].body) Add(node, graph, count);
    }
    return std::move(operations_);
  }

 private:
  Operation::Port PortOf(NodeId node) {
    const ir::Constant* constant = module_.AsConstant(node);
    return {
        {std::string(module_[node].name), detail::ToPublic(types_.Of(inference_.ValueOf(node)))},
        node.index,
        (constant != nullptr && constant->kind == ir::Constant::Kind::kTensor) ||
            has_default_.Get(node) != 0};
  }

  void Add(NodeId id, ir::GraphId graph, int64_t count) {
    const ir::Node& node = module_[id];
    if (module_.Applies(id, Builtin::kTuple) || module_.Applies(id, Builtin::kSwitch)) return;
    if (module_.Applies(id, Builtin::kGetItem) && !node.arguments().empty()) {
      if (const auto owner = tuples_.find(node.arguments()[0]); owner != tuples_.end()) {
        operations_[owner->second].outputs.push_back(PortOf(id));
        return;
      }
    }
    Operation operation{
        .node = module_.PlaceOf(id).node,
        .function = graph == module_.entry() ? "" : std::string(module_[graph].name),
        .count = count};
    const ir::Primitive* primitive = module_.AppliedPrimitive(id);
    const ir::GraphId callee = CalleeOf(module_, id);
    if (primitive != nullptr) {
      operation.op = detail::ToPublic(*primitive);
      if (ir::IsHigherOrder(primitive->builtin)) operation.kind = Operation::Kind::kControlFlow;
    } else {
      const bool is_listed =
          callee.valid() && listed_.Get(callee) != 0 && callee != module_.entry();
      operation.kind = is_listed ? Operation::Kind::kCall : Operation::Kind::kControlFlow;
      operation.op.name = callee.valid()                                     ? module_[callee].name
                          : module_.Applies(node.callee(), Builtin::kSwitch) ? "If"
                                                                             : "call";
    }
    for (const NodeId argument : node.arguments()) operation.inputs.push_back(PortOf(argument));
    Operation::Port result = PortOf(id);
    if (result.type.kind == Type::Kind::kTuple) {
      tuples_[id] = operations_.size();
    } else {
      operation.outputs.push_back(std::move(result));
    }
    operations_.push_back(std::move(operation));
  }

  const analysis::Inference& inference_;
  const ir::Module& module_;
  formats::StatedTypes types_;
  ir::SideTable<ir::GraphId, uint8_t> listed_;
  ir::SideTable<NodeId, uint8_t> has_default_;
  absl::flat_hash_map<NodeId, size_t> tuples_;
  std::vector<Operation> operations_;
};

}  // namespace

std::vector<Operation> Result::Operations() const { return Lister(state_->inference).List(); }

}  // namespace anfer
