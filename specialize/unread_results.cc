#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "ir/builder.h"
#include "ir/scopes.h"
#include "specialize/disjoint_sets.h"
#include "specialize/families.h"
#include "specialize/prune.h"

namespace anfer::specialize {
namespace {

using ir::Builtin;
using ir::GraphId;
using ir::NodeId;

// A group is the families that return each other's results. They all return one kind of tuple.
class ResultPruner {
 public:
  explicit ResultPruner(TypedModule& program)
      : program_(program),
        module_(program.module()),
        graphs_(ir::ReachableGraphs(module_, module_.entry())),
        families_(program),
        groups_(families_.count()),
        uses_(module_.node_count(), 0),
        places_(families_.count(), 0) {}

  bool Run() {
    for (const GraphId graph : graphs_) {
      ir::ForEachUse(module_, graph, [&](NodeId use) { ++uses_[use.index]; });
      const NodeId result = module_[graph].result;
      if (IsCall(result))
        groups_.Merge(families_.Of(graph), families_.Of(module_[result].callee()));
    }
    for (const GraphId graph : graphs_) Survey(graph);
    GroupOf(families_.Of(module_.entry())).is_fixed = true;
    bool has_changed = false;
    for (const GraphId graph : graphs_) has_changed |= Prune(graph);
    UpdateCallers();
    return has_changed;
  }

 private:
  struct Group {
    bool is_fixed = false;      // Some tuple is used whole, or is not built where it is returned.
    std::vector<int64_t> read;  // Sorted.
  };

  Group& GroupOf(uint32_t family) {
    uint32_t& place = places_[groups_.Find(family)];
    if (place == 0) {
      found_.emplace_back();
      place = found_.size();
    }
    return found_[place - 1];
  }
  Group& GroupOfCall(NodeId call) { return GroupOf(families_.Of(module_[call].callee())); }

  bool IsCall(NodeId node) const {
    return module_[node].kind == ir::NodeKind::kApply && module_.AppliedPrimitive(node) == nullptr;
  }

  // The index, if the node is getitem(call, constant).
  std::optional<int64_t> IndexRead(NodeId node) const {
    const std::span<const NodeId> operands = module_[node].arguments();
    if (!module_.Applies(node, Builtin::kGetItem) || operands.size() != 2 || !IsCall(operands[0])) {
      return std::nullopt;
    }
    const ir::Constant* index = module_.AsConstant(operands[1]);
    const auto count = static_cast<int64_t>(program_.TypeOf(operands[0]).children.size());
    if (index == nullptr || index->dtype != ir::DType::kInt64 || index->bits < 0 ||
        index->bits >= count) {
      return std::nullopt;
    }
    return index->bits;
  }

  void Survey(GraphId id) {
    const NodeId result = module_[id].result;
    const bool is_built = module_.Applies(result, Builtin::kTuple) && uses_[result.index] == 1;
    if (!is_built && !IsCall(result) && !module_.Applies(result, Builtin::kFail)) {
      GroupOf(families_.Of(id)).is_fixed = true;
    }
    for (const NodeId node : module_[id].body) {
      if (const std::optional<int64_t> index = IndexRead(node)) {
        std::vector<int64_t>& read = GroupOfCall(module_[node].inputs[1]).read;
        const auto place = std::lower_bound(read.begin(), read.end(), *index);
        if (place == read.end() || *place != *index) read.insert(place, *index);
        continue;
      }
      const NodeId called = CalledBy(module_, node);
      if (called.valid() && !IsCall(node)) GroupOf(families_.Of(called)).is_fixed = true;
      for (const NodeId input : module_[node].inputs) {
        if (IsCall(input)) GroupOfCall(input).is_fixed = true;
        if (input != module_[node].callee() && module_.AsPrimitive(input) != nullptr) {
          GroupOf(families_.Of(input)).is_fixed = true;
        }
      }
    }
  }

  void Project(NodeId node, const std::vector<int64_t>& read) {
    NodeFacts facts = program_.FactsOf(node);
    const analysis::AbstractValue& tuple = program_.TypeOf(node);
    if (tuple.kind != analysis::ValueKind::kTuple) return;
    analysis::ValueList items;
    for (const int64_t index : read) {
      const bool exists = index < static_cast<int64_t>(tuple.children.size());
      items.push_back(exists ? tuple.children[index] : analysis::kNone);
    }
    facts.value = program_.domain().values.Tuple(items);
    program_.SetFacts(node, facts);
  }

  bool Prune(GraphId id) {
    ir::Builder build(module_, id);
    for (const NodeId node : module_[id].body) {
      if (const std::optional<int64_t> index = IndexRead(node))
        renumbered_.emplace_back(node, *index);
      if (IsCall(node) && !GroupOfCall(node).is_fixed) calls_.push_back(node);
    }
    const NodeId result = module_[id].result;
    const Group& group = GroupOf(families_.Of(id));
    if (group.is_fixed || !module_.Applies(result, Builtin::kTuple)) return false;
    const std::span<const NodeId> items = module_[result].arguments();
    std::vector<NodeId> inputs = {module_[result].callee()};
    for (const int64_t index : group.read) {
      inputs.push_back(index < static_cast<int64_t>(items.size()) ? items[index] : build.None());
    }
    module_.SetInputs(result, inputs);
    Project(result, group.read);
    return group.read.size() < items.size();
  }

  // Last, since IndexRead needs the calls' old values.
  void UpdateCallers() {
    for (const auto& [node, index] : renumbered_) {
      const Group& group = GroupOfCall(module_[node].inputs[1]);
      if (group.is_fixed) continue;
      const int64_t place =
          std::lower_bound(group.read.begin(), group.read.end(), index) - group.read.begin();
      const NodeId constant = ir::Builder(module_, GraphId{}).Int(place);
      module_[node].inputs[2] = constant;
    }
    for (const NodeId call : calls_) Project(call, GroupOfCall(call).read);
  }

  TypedModule& program_;
  ir::Module& module_;
  std::vector<GraphId> graphs_;
  Families families_;
  DisjointSets groups_;
  std::vector<uint32_t> uses_;
  std::vector<uint32_t> places_;  // In `found_`, from 1.
  std::deque<Group> found_;
  std::vector<std::pair<NodeId, int64_t>> renumbered_;
  std::vector<NodeId> calls_;
};

}  // namespace

bool RemoveUnreadResults(TypedModule& program) {
  const ir::Module& module = program.module();
  for (GraphId graph{0}; graph.index < module.graph_count(); ++graph.index) {
    const NodeId result = module[graph].result;
    if (graph != module.entry() && result.valid() && module.Applies(result, Builtin::kTuple)) {
      return ResultPruner(program).Run();
    }
  }
  return false;
}

}  // namespace anfer::specialize
