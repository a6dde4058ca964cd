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
  // Gives a node its set in `sets_of_nodes` when it first meets it as a holder of functions.
  Unifier(const TypedModule& program, ir::SideTable<NodeId, uint32_t>& sets_of_nodes,
          std::vector<NodeId>& passed_primitives)
      : program_(program),
        module_(program.module()),
        sets_of_nodes_(sets_of_nodes),
        passed_primitives_(passed_primitives),
        sets_(1 + module_.graph_count()),
        ends_(sets_.size(), {kNone, kNone}) {}

  void Visit(GraphId id) {
    const ir::Graph& graph = module_[id];
    const uint32_t function = 1 + id.index;
    for (const ir::Parameter& parameter : graph.parameters) {
      Flow(parameter.node, function, kArguments);
      if (parameter.default_value.valid()) Flow(parameter.default_value, function, kArguments);
    }
    for (const NodeId node : graph.body) VisitApply(node);
    Flow(graph.result, function, kResult);
  }

  DisjointSets& sets() { return sets_; }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  enum End : uint8_t { kArguments, kResult };

  uint32_t AddSet(uint32_t ends) {
    ends_.push_back({ends, ends});
    return sets_.Add();
  }

  uint32_t SetOf(NodeId node) {
    uint32_t& set = sets_of_nodes_[node];
    if (set != 0) return sets_.Find(set);
    if (const GraphId graph = module_.AsGraph(node); graph.valid()) {
      set = 1 + graph.index;
    } else if (module_.AsPrimitive(node) != nullptr) {
      passed_primitives_.push_back(node);
      // A builtin that is passed around, such as `tuple`, may hand its operands back.
      set = AddSet(AddSet(kNone));
    } else {
      set = AddSet(kNone);
    }
    return sets_.Find(set);
  }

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
        if (MayHoldFunctions(operand)) Unite(SetOf(id), SetOf(operand));
      }
      return;
    }
    const bool is_direct = called == node.callee();
    const uint32_t function = SetOf(node.inputs[is_direct ? 0 : 1]);
    for (const NodeId argument : node.inputs.subspan(is_direct ? 1 : 2)) {
      Flow(argument, function, kArguments);
    }
    if (is_partial) return Unite(SetOf(id), function);
    Flow(id, function, kResult);
    if (!is_direct) Flow(id, function, kArguments);  // A loop feeds its results back.
  }

  void Flow(NodeId node, uint32_t function, End end) {
    if (!MayHoldFunctions(node)) return;
    const uint32_t set = SetOf(node);
    uint32_t& known = ends_[sets_.Find(function)][end];
    if (known == kNone) known = set;
    Unite(known, set);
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
  ir::SideTable<NodeId, uint32_t>& sets_of_nodes_;
  std::vector<NodeId>& passed_primitives_;
  DisjointSets sets_;
  std::vector<std::array<uint32_t, 2>> ends_;  // Of a set of functions, by its representative.
  std::vector<std::pair<uint32_t, uint32_t>> pending_;  // Sets to unite.
};

}  // namespace

Families::Families(const TypedModule& program) {
  Unifier unifier(program, sets_, passed_primitives_);
  for (GraphId graph{0}; graph.index < program.module().graph_count(); ++graph.index)
    unifier.Visit(graph);
  families_.resize(unifier.sets().size());
  for (uint32_t set = 0; set < families_.size(); ++set) families_[set] = unifier.sets().Find(set);
}

}  // namespace anfer::specialize
