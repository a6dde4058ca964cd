#include "analysis/engine/lookahead.h"

#include <algorithm>
#include <utility>

#include "analysis/engine/frame.h"

namespace anfer::analysis {
namespace {

constexpr uint32_t kStemDepth = 16;
// A shorter branch is not worth a task, and becomes part of the one that uses it.
constexpr uint32_t kLeastBranchNodes = 64;

// Disjoint sets of nodes, with their sizes.
class NodeSets {
 public:
  static constexpr uint32_t kNoSet = UINT32_MAX;

  uint32_t New() {
    sets_.push_back({static_cast<uint32_t>(sets_.size()), 0});
    return sets_.back().parent;
  }
  uint32_t Find(uint32_t set) {
    while (sets_[set].parent != set) set = sets_[set].parent = sets_[sets_[set].parent].parent;
    return set;
  }
  // These take what Find gives.
  bool IsLong(uint32_t set) const { return sets_[set].size >= kLeastBranchNodes; }
  void AddNode(uint32_t set) { ++sets_[set].size; }
  uint32_t Merge(uint32_t a, uint32_t b) {
    if (sets_[a].size < sets_[b].size) std::swap(a, b);
    sets_[b].parent = a;
    sets_[a].size += sets_[b].size;
    return a;
  }
  size_t count() const { return sets_.size(); }

 private:
  struct Set {
    uint32_t parent;
    uint32_t size;
  };
  std::vector<Set> sets_;
};

// Where a node stands among those that have no value yet.
struct NodePlace {
  bool is_reachable = false;        // It can be evaluated without the frame.
  uint32_t depth = 0;               // The longest chain of such nodes that ends in it.
  uint32_t set = NodeSets::kNoSet;  // None in the stem.
};

// The place of a node with one more operand. A node that joins two long branches is the frame's.
NodePlace WithOperand(NodePlace node, NodePlace operand, NodeSets& sets) {
  if (!node.is_reachable || !operand.is_reachable) return {};
  node.depth = std::max(node.depth, operand.depth + 1);
  if (operand.set == NodeSets::kNoSet) return node;
  const uint32_t other = sets.Find(operand.set);
  if (node.set == NodeSets::kNoSet || node.set == other) return {true, node.depth, other};
  if (sets.IsLong(node.set) && sets.IsLong(other)) return {};
  return {true, node.depth, sets.Merge(node.set, other)};
}

}  // namespace

Lookahead::Lookahead(const Program& program, const Summary& context,
                     std::span<const ir::NodeId> rest)
    : program_(program),
      module_(program.module()),
      context_{.graph = context.graph, .values = context.values},
      rest_(rest) {}

// Only built-in rules: a user's may count its calls, and a closure reads nodes of other branches.
bool Lookahead::CanEvaluate(const ir::Node& node) const {
  const ir::Constant* callee = module_.AsConstant(node.callee());
  if (callee == nullptr || callee->kind != ir::Constant::Kind::kPrimitive) return false;
  if (program_.OperatorOf(callee->primitive()).rule == nullptr &&
      module_[callee->primitive()].builtin != ir::Builtin::kGetItem) {
    return false;
  }
  return std::none_of(node.arguments().begin(), node.arguments().end(),
                      [&](ir::NodeId operand) { return module_.AsGraph(operand).valid(); });
}

Lookahead::Plan Lookahead::FindBranches(absl::FunctionRef<bool()> is_wanted) const {
  Plan plan;
  NodeSets sets;
  std::vector<NodePlace> places(context_.values.size());
  for (const ir::NodeId id : rest_) {
    if (!is_wanted()) return {};
    const ir::Node& node = module_[id];
    NodePlace place{.is_reachable = CanEvaluate(node)};
    for (const ir::NodeId argument : node.arguments()) {
      const ir::Node& operand = module_[argument];
      if (operand.owner == context_.graph && context_.values[operand.slot] == kPending) {
        place = WithOperand(place, places[operand.slot], sets);
      }
    }
    if (!place.is_reachable) continue;
    if (place.depth < kStemDepth) {
      plan.stem.push_back(id);
    } else {
      if (place.set == NodeSets::kNoSet) place.set = sets.New();
      sets.AddNode(place.set);
    }
    places[node.slot] = place;
  }

  std::vector<uint32_t> branch_of(sets.count(), NodeSets::kNoSet);
  for (const ir::NodeId id : rest_) {
    const uint32_t member = places[module_[id].slot].set;
    if (member == NodeSets::kNoSet || !sets.IsLong(sets.Find(member))) continue;
    uint32_t& branch = branch_of[sets.Find(member)];
    if (branch == NodeSets::kNoSet) {
      branch = plan.branches.size();
      plan.branches.emplace_back();
    }
    plan.branches[branch].push_back(id);
  }
  // The frame is at the first branch, and the other threads work towards it from the far end.
  std::reverse(plan.branches.begin(), plan.branches.end());
  if (!plan.branches.empty()) plan.branches.pop_back();
  return plan;
}

void Lookahead::Evaluate(const Nodes& nodes, absl::FunctionRef<bool()> is_wanted) {
  Events unused;
  Statistics uncounted;
  std::vector<ValueId> operands;
  for (const ir::NodeId id : nodes) {
    if (!is_wanted()) return;
    const ir::Node& node = module_[id];
    operands.clear();
    for (const ir::NodeId operand : node.arguments()) {
      operands.push_back(ValueIn(program_, context_, operand));
    }
    const auto is_known = [](ValueId value) { return value != kPending && HasResult(value); };
    if (!std::all_of(operands.begin(), operands.end(), is_known)) continue;
    Evaluator evaluator(program_, *this, unused, uncounted, id);
    const ValueId value =
        evaluator.ApplyPrimitive(module_.AsConstant(node.callee())->primitive(), operands);
    context_.values[node.slot] = NameUnknowns(program_.domain(), value, evaluator.fresh());
    evaluator.Rewind({});
  }
}

void Lookahead::Run(platform::ThreadPool& threads, absl::FunctionRef<bool()> is_wanted) {
  const Plan plan = FindBranches(is_wanted);
  if (plan.branches.empty()) return;
  try {
    Evaluate(plan.stem, is_wanted);
    threads.ForEach(plan.branches.size(),
                    [&](size_t at) { Evaluate(plan.branches[at], is_wanted); });
  } catch (const ir::InputError&) {
    // The frame reports it when it gets there, unless it meets another first.
  }
}

}  // namespace anfer::analysis
