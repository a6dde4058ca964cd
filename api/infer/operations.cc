#include "api/infer/operations.h"

#include <algorithm>

#include "analysis/cost/multiply_adds.h"
#include "analysis/domain/value_table.h"
#include "analysis/engine/analysis.h"
#include "api/convert.h"
#include "api/state.h"
#include "formats/stated_type.h"
#include "ir/hash_tables.h"

namespace anfer {
namespace {

using analysis::ValueKind;
using detail::ListedScope;
using ir::Builtin;
using ir::GraphId;
using ir::NodeId;

class Lister {
 public:
  Lister(const analysis::Inference& inference, const detail::ListOptions& options)
      : inference_(inference),
        is_complete_(options.is_complete),
        entry_(inference.module().entry(),
               options.splits_calls ? &inference.entry_context() : nullptr),
        module_(inference.module()),
        types_(inference, analysis::Spelling::kReport) {}

  detail::OperationList List() && {
    const std::vector<ListedScope> order = CallersFirst();
    for (uint32_t at = 0; at < order.size(); ++at) scopes_[order[at]] = at;
    for (const ListedScope& scope : order) {
      current_ = scope;
      tuples_.clear();
      const GraphId graph = scope.first;
      for (const ir::Parameter& parameter : module_[graph].parameters) {
        has_default_[parameter.node] = parameter.default_value.valid() ? 1 : 0;
      }
      const NodeId result = module_[graph].result;
      MarkResult(result, graph);
      if (module_.Applies(result, Builtin::kTuple)) {
        for (const NodeId item : module_[result].arguments()) MarkResult(item, graph);
      }
      for (const NodeId node : module_[graph].body) Add(node, graph);
    }
    return {std::move(operations_), std::move(nodes_), order};
  }

 private:
  analysis::ValueId IdOf(NodeId node) const { return inference_.ValueOf(node, current_.second); }
  const analysis::AbstractValue& ValueOf(NodeId node) const {
    return inference_.values()[IdOf(node)];
  }

  // A loop's body and a recursive function run in many contexts for one application.
  const analysis::Summary* ContextOfCall(NodeId id, GraphId callee) const {
    if (current_.second == nullptr || module_.AppliedPrimitive(id) != nullptr ||
        inference_.analysis().program().call_graph().IsRecursive(callee)) {
      return nullptr;
    }
    const analysis::Summary* found = nullptr;
    for (const analysis::CallEdge& call : CallsAt(module_, *current_.second, id)) {
      if (call.callee == nullptr || call.callee->graph != callee) continue;
      if (std::exchange(found, call.callee) != nullptr) return nullptr;
    }
    return found;
  }

  std::vector<ListedScope> BodiesOf(NodeId id) const {
    std::vector<ListedScope> bodies;
    for (const GraphId graph : GraphsOf(id)) bodies.emplace_back(graph, ContextOfCall(id, graph));
    return bodies;
  }

  // The graphs of which the node runs one; none if it may run something else.
  std::vector<GraphId> GraphsOf(NodeId id) const {
    const ir::Node& node = module_[id];
    NodeId callee = node.callee();
    if (const ir::Primitive* primitive = module_.AppliedPrimitive(id)) {
      if (!ir::IsHigherOrder(primitive->builtin) || node.arguments().empty()) return {};
      callee = node.arguments()[0];
    }
    if (const GraphId graph = module_.AsGraph(callee); graph.valid()) return {graph};
    if (ValueOf(callee).kind != ValueKind::kFunction) return {};
    std::vector<GraphId> bodies;
    for (const analysis::ValueId member : ValueOf(callee).children) {
      const analysis::AbstractValue& callable = inference_.values()[member];
      if (callable.kind != ValueKind::kClosure) return {};
      bodies.push_back({callable.tag});
    }
    std::sort(bodies.begin(), bodies.end(), [](GraphId a, GraphId b) { return a.index < b.index; });
    return bodies;
  }

  // The graphs that the entry reaches. One in or beneath a recursion is left out, unless the list
  // is complete.
  std::vector<ListedScope> CallersFirst() {
    ir::HashMap<ListedScope, int64_t> callers;
    const auto walk = [&](auto is_due) {
      std::vector<ListedScope> order = {entry_};
      for (size_t next = 0; next < order.size(); ++next) {
        current_ = order[next];
        for (const NodeId node : module_[current_.first].body) {
          for (const ListedScope& body : BodiesOf(node)) {
            const bool is_entry = is_complete_ ? body == entry_ : body.first == module_.entry();
            if (!is_entry && is_due(callers[body])) order.push_back(body);
          }
        }
      }
      return order;
    };
    std::vector<ListedScope> all = walk([](int64_t& seen) { return seen++ == 0; });
    if (is_complete_) return all;
    return walk([](int64_t& left) { return --left == 0; });
  }

  Size Show(analysis::SizeId size) const {
    if (const auto number = inference_.values().sizes().AsConstant(size)) return *number;
    return size.valid() ? Size(inference_.Format(size)) : Size();
  }

  Size LengthOf(NodeId node, int64_t axis) const {
    const analysis::AbstractValue& value = ValueOf(node);
    if (value.kind == ValueKind::kList) return int64_t{std::ssize(value.children)};
    if (axis < 0) axis += std::ssize(value.dims);
    return axis >= 0 && axis < std::ssize(value.dims) ? Show(value.dims[axis]) : Size();
  }

  Size TripsOf(NodeId id, const ir::Primitive& primitive) const {
    const std::span<const NodeId> operands = module_[id].arguments().subspan(1);
    if (operands.empty() || !analysis::HasResult(IdOf(id))) return {};
    if (primitive.builtin == Builtin::kSequenceMap) return LengthOf(operands[0], 0);
    if (primitive.builtin == Builtin::kScan) {
      const int64_t scanned = primitive.IntAt("num_scan_inputs", 0);
      if (scanned < 1 || scanned > std::ssize(operands)) return {};
      const NodeId first = operands[operands.size() - scanned];
      constexpr int kFirstWithoutBatches = 9;
      return primitive.version < kFirstWithoutBatches
                 ? LengthOf(first, 0) * LengthOf(first, 1)
                 : LengthOf(first, primitive.IntAt("scan_input_axes", 0));
    }
    // An output beyond the carried ones has a row for each trip.
    if (primitive.outputs + 2 > std::ssize(operands)) {
      const analysis::AbstractValue& result = ValueOf(id);
      const bool is_tuple = result.kind == ValueKind::kTuple && !result.children.empty();
      const auto rows = (is_tuple ? inference_.values()[result.children.back()] : result).dims;
      if (!rows.empty() && rows[0].valid()) return Show(rows[0]);
    }
    const std::span<const analysis::SizeId> most = ValueOf(operands[0]).elements;
    if (most.size() != 1 || !most[0].valid()) return {};
    const Size limit = Show(most[0]);
    // Exporters write the largest number for a loop that only its condition ends.
    if (limit.number())
      return *limit.number() < INT32_MAX ? std::max<int64_t>(*limit.number(), 0) : Size();
    return "max((" + limit.text() + "), 0)";
  }

  Operation::Port PortOf(NodeId node) {
    const ir::Constant* constant = module_.AsConstant(node);
    return {{std::string(module_[node].name), detail::ToPublic(types_.Of(IdOf(node)))},
            node.index,
            (constant != nullptr && constant->kind == ir::Constant::Kind::kTensor) ||
                has_default_.Get(node) != 0,
            is_result_.Get(node) != 0};
  }

  void MarkResult(NodeId node, GraphId graph) {
    if (module_[node].owner == graph) is_result_[node] = 1;
  }

  // Says what a call, a branch or a loop runs.
  void DescribeControl(NodeId id, Operation& operation) const {
    const ir::Primitive* primitive = module_.AppliedPrimitive(id);
    const NodeId callee = module_[id].callee();
    if (primitive != nullptr) {
      operation.kind = Operation::Kind::kLoop;
      operation.trips = TripsOf(id, *primitive);
    } else if (module_.AsGraph(callee).valid()) {
      operation.kind = Operation::Kind::kCall;
      operation.op.name = module_[module_.AsGraph(callee)].name;
    } else {
      const bool is_branch = module_.Applies(callee, Builtin::kSwitch);
      operation.kind = is_branch ? Operation::Kind::kBranch : Operation::Kind::kCall;
      operation.op.name = is_branch ? "If" : "call";
    }
    for (const ListedScope& body : BodiesOf(id)) {
      const auto scope = scopes_.find(body);
      if (scope == scopes_.end() || (!is_complete_ && scope->second <= scopes_.at(current_))) {
        return operation.bodies.clear();
      }
      operation.bodies.push_back(scope->second);
    }
  }

  void Add(NodeId id, GraphId graph) {
    const ir::Node& node = module_[id];
    if (module_.Applies(id, Builtin::kSwitch)) return;
    if (module_.Applies(id, Builtin::kTuple) && (!is_complete_ || id == module_[graph].result))
      return;
    if (module_.Applies(id, Builtin::kGetItem) && !node.arguments().empty()) {
      if (const auto owner = tuples_.find(node.arguments()[0]); owner != tuples_.end()) {
        operations_[owner->second].outputs.push_back(PortOf(id));
        return;
      }
    }
    Operation operation{
        .node = module_.PlaceOf(id).node,
        .function = graph == module_.entry() ? "" : std::string(module_[graph].name),
        .scope = scopes_.at(current_)};
    const ir::Primitive* primitive = module_.AppliedPrimitive(id);
    if (primitive != nullptr) operation.op = detail::ToPublic(*primitive);
    if (primitive == nullptr || ir::IsHigherOrder(primitive->builtin)) {
      DescribeControl(id, operation);
    }
    for (const NodeId argument : node.arguments()) {
      if (!module_.AsGraph(argument).valid()) operation.inputs.push_back(PortOf(argument));
    }
    AddCaptures(id, operation);
    Operation::Port result = PortOf(id);
    if (result.type.kind == Type::Kind::kTuple) {
      tuples_[id] = operations_.size();
    } else {
      operation.outputs.push_back(std::move(result));
    }
    operations_.push_back(std::move(operation));
    nodes_.push_back(id);
  }

  // A branch reads its condition, and any body reads the values around it that it uses.
  void AddCaptures(NodeId id, Operation& operation) {
    const NodeId callee = module_[id].callee();
    const bool is_branch = operation.kind == Operation::Kind::kBranch;
    if (is_branch) operation.inputs.push_back(PortOf(module_[callee].arguments()[0]));
    for (const NodeId input : module_[is_branch ? callee : id].inputs) {
      const GraphId body = module_.AsGraph(input);
      if (!body.valid()) continue;
      for (const NodeId captured : inference_.analysis().program().scopes().Captures(body)) {
        operation.inputs.push_back(PortOf(captured));
      }
    }
  }

  const analysis::Inference& inference_;
  const bool is_complete_;
  const ListedScope entry_;
  const ir::Module& module_;
  formats::StatedTypes types_;
  ir::HashMap<ListedScope, uint32_t> scopes_;
  ListedScope current_;
  ir::SideTable<NodeId, uint8_t> has_default_;
  ir::SideTable<NodeId, uint8_t> is_result_;
  ir::HashMap<NodeId, size_t> tuples_;
  std::vector<Operation> operations_;
  std::vector<NodeId> nodes_;
};

}  // namespace

detail::OperationList detail::ListOperations(const analysis::Inference& inference,
                                             const ListOptions& options) {
  return Lister(inference, options).List();
}

Size detail::MultiplyAddsOf(const analysis::Inference& inference, const OperationList& list,
                            size_t at) {
  const analysis::Summary* context = list.scopes[list.operations[at].scope].second;
  const ir::NodeId node = list.nodes[at];
  const auto value_of = [&](ir::NodeId id) { return inference.ValueOf(id, context); };
  const ir::Module& module = inference.module();
  const analysis::Domain& domain = inference.analysis().program().domain();
  analysis::ValueList operands;
  for (const ir::NodeId operand : module[node].arguments()) operands.push_back(value_of(operand));
  const ir::Primitive& primitive = *module.AppliedPrimitive(node);
  const analysis::RuleEnvironment environment{domain.values, domain.algebra, false};
  const analysis::Composite composite =
      inference.analysis().program().options().CompositeOf(primitive);
  const analysis::SizeId work =
      composite ? analysis::MultiplyAdds(composite, primitive, operands, environment)
                : analysis::MultiplyAdds(primitive, operands, value_of(node), environment);
  if (!work.valid()) return {};
  if (const std::optional<int64_t> number = domain.sizes().AsConstant(work)) return *number;
  return "(" + inference.Format(work) + ")";
}

std::vector<Operation> Result::Operations() const {
  return detail::ListOperations(state_->inference).operations;
}

}  // namespace anfer
