#include "specialize/families.h"

#include <array>
#include <utility>

#include "specialize/disjoint_sets.h"

namespace anfer::specialize {
namespace {

using ir::GraphId;
using ir::NodeId;

// A set of values that may hold the same functions. A tuple is in one set with its items.
class Unifier {
 public:
  explicit Unifier(const TypedModule& program)
      : program_(program),
        module_(program.module()),
        sets_(module_.node_count() + module_.graph_count()),
        ends_(sets_.size(), {kNone, kNone}) {
    // A builtin that is passed around, such as `tuple`, may hand its operands back.
    for (NodeId node{0}; node.index < module_.node_count(); ++node.index) {
      if (module_.AsPrimitive(node) == nullptr) continue;
      const uint32_t both = sets_.Add();
      ends_.push_back({kNone, kNone});
      ends_[node.index] = {both, both};
    }
  }

  void Visit(GraphId id) {
    const ir::Graph& graph = module_[id];
    const uint32_t function = module_.node_count() + id.index;
    for (const ir::Parameter& parameter : graph.parameters) {
      Flow(parameter.node, function, kArguments);
      if (parameter.default_value.valid()) Flow(parameter.default_value, function, kArguments);
    }
    for (const NodeId node : graph.body) VisitApply(node);
    Flow(graph.result, function, kResult);
  }

  uint32_t SetOf(NodeId node) {
    const GraphId graph = module_.AsGraph(node);
    return sets_.Find(graph.valid() ? module_.node_count() + graph.index : node.index);
  }
  DisjointSets& sets() { return sets_; }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  enum End : uint8_t { kArguments, kResult };

  bool MayHoldFunctions(NodeId node) const {
    const ir::Constant* constant = module_.AsConstant(node);
    if (constant == nullptr) return MayHoldFunctions(program_.ValueOf(node));
    return constant->kind == ir::Constant::Kind::kGraph ||
           constant->kind == ir::Constant::Kind::kPrimitive;
  }

  bool MayHoldFunctions(ValueId id) const {
    const analysis::AbstractValue& value = program_.domain()[id];
    if (value.has_functions || id == analysis::kUnknown) return true;
    for (const ValueId child : value.children) {
      if (MayHoldFunctions(child)) return true;
    }
    return false;
  }

  void VisitApply(NodeId id) {
    const ir::Node& node = module_[id];
    const NodeId called = CalledBy(module_, id);
    const bool is_partial = module_.Applies(id, ir::Builtin::kPartial) && node.inputs.size() > 1;
    if (!called.valid() && !is_partial) {
      if (!MayHoldFunctions(id)) return;
      for (const NodeId operand : node.arguments()) {
        if (MayHoldFunctions(operand)) Unite(id.index, SetOf(operand));
      }
      return;
    }
    const bool is_direct = called == node.callee();
    const uint32_t function = SetOf(node.inputs[is_direct ? 0 : 1]);
    for (const NodeId argument : node.inputs.subspan(is_direct ? 1 : 2)) {
      Flow(argument, function, kArguments);
    }
    if (is_partial) return Unite(id.index, function);
    Flow(id, function, kResult);
    if (!is_direct) Flow(id, function, kArguments);  // A loop feeds its results back.
  }

  void Flow(NodeId node, uint32_t function, End end) {
    if (!MayHoldFunctions(node)) return;
    uint32_t& known = ends_[sets_.Find(function)][end];
    if (known == kNone) known = SetOf(node);
    Unite(known, SetOf(node));
  }

  void Unite(uint32_t first, uint32_t second) {
    for (pending_.emplace_back(first, second); !pending_.empty();) {
      const uint32_t a = sets_.Find(pending_.back().first);
      const uint32_t b = sets_.Find(pending_.back().second);
      pending_.pop_back();
      if (a == b) continue;
      sets_.Merge(a, b);
      for (const End end : {kArguments, kResult}) {
        if (ends_[b][end] == kNone) ends_[b][end] = ends_[a][end];
        if (ends_[a][end] != kNone) pending_.emplace_back(ends_[a][end], ends_[b][end]);
      }
    }
  }

  const TypedModule& program_;
  const ir::Module& module_;
  DisjointSets sets_;
  std::vector<std::array<uint32_t, 2>> ends_;  // Of a set of functions, by its representative.
  std::vector<std::pair<uint32_t, uint32_t>> pending_;  // Sets to unite.
};

}  // namespace

NodeId CalledBy(const ir::Module& module, NodeId apply) {
  const ir::Node& node = module[apply];
  const ir::Primitive* primitive = module.AsPrimitive(node.callee());
  if (primitive == nullptr) return node.callee();
  return ir::IsHigherOrder(primitive->builtin) && node.inputs.size() > 1 ? node.inputs[1]
                                                                         : NodeId{};
}

Families::Families(const TypedModule& program) : node_count_(program.module().node_count()) {
  const ir::Module& module = program.module();
  Unifier unifier(program);
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) unifier.Visit(graph);
  count_ = unifier.sets().size();
  families_.reserve(node_count_ + module.graph_count());
  for (NodeId node{0}; node.index < node_count_; ++node.index) {
    families_.push_back(unifier.SetOf(node));
  }
  for (uint32_t graph = 0; graph < module.graph_count(); ++graph) {
    families_.push_back(unifier.sets().Find(node_count_ + graph));
  }
}

}  // namespace anfer::specialize
