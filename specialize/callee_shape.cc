#include "specialize/callee_shape.h"

namespace anfer::specialize {
namespace {

using analysis::Analysis;
using analysis::Summary;
using ir::Builtin;
using ir::NodeId;

// The nodes that a selector of this graph chooses from; none if they cannot be seen.
std::span<const NodeId> BranchesOf(const ir::Module& module, const Summary& summary, NodeId id) {
  const ir::Node& node = module[id];
  if (node.owner != summary.graph) return {};
  if (module.Applies(id, Builtin::kSwitch)) return node.arguments().subspan(1);
  if (!module.Applies(id, Builtin::kSwitchLayer)) return {};
  const NodeId tuple = node.inputs[2];
  const bool is_visible =
      module[tuple].owner == summary.graph && module.Applies(tuple, Builtin::kTuple);
  return is_visible ? module[tuple].arguments() : std::span<const NodeId>();
}

}  // namespace

NodeId DecidedBranch(const Analysis& analysis, const Summary& summary, NodeId selector) {
  const ir::Module& module = analysis.program().module();
  const analysis::Domain& domain = analysis.program().domain();
  const std::span<const NodeId> branches = BranchesOf(module, summary, selector);
  if (branches.empty()) return {};
  const analysis::AbstractValue& choice =
      domain[analysis.ValueOf(summary, module[selector].inputs[1])];
  if (choice.elements.size() != 1 || !choice.elements[0].valid()) return {};
  if (module.Applies(selector, Builtin::kSwitch)) {
    const analysis::Truth is_false =
        domain.algebra.IsEqual(choice.elements[0], analysis::SmallSize(0));
    if (is_false == analysis::Truth::kUnknown) return {};
    return branches[is_false == analysis::Truth::kYes ? 1 : 0];
  }
  const analysis::Interval index = domain.algebra.Bounds(choice.elements[0]);
  if (index.lower != index.upper) return {};
  return branches[index.lower < 0 ? index.lower + branches.size() : index.lower];
}

CalleeShape::Leaf LeafOf(const Analysis& analysis, const Summary& summary, CalleeShape::Leaf leaf) {
  const ir::Module& module = analysis.program().module();
  while (module[leaf.base].owner == summary.graph) {
    if (const NodeId branch = DecidedBranch(analysis, summary, leaf.base); branch.valid()) {
      leaf.base = branch;
    } else if (module.Applies(leaf.base, Builtin::kPartial)) {
      const std::span<const NodeId> operands = module[leaf.base].arguments();
      leaf.bound.insert(leaf.bound.begin(), operands.begin() + 1, operands.end());
      leaf.base = operands[0];
    } else {
      break;
    }
  }
  return leaf;
}

CalleeShape::Leaf RetaggedBy(const Analysis& analysis, const Summary& summary, NodeId apply) {
  const ir::Module& module = analysis.program().module();
  if (module.Applies(apply, Builtin::kPartial)) return LeafOf(analysis, summary, {apply, {}});
  if (!module.Applies(apply, Builtin::kDispatch)) return {};
  return LeafOf(analysis, summary, {module[apply].inputs[1], {}});
}

CalleeShape ShapeOf(const Analysis& analysis, const Summary& summary, NodeId function) {
  const CalleeShape::Leaf outer = LeafOf(analysis, summary, {function, {}});
  const std::span<const NodeId> branches =
      BranchesOf(analysis.program().module(), summary, outer.base);
  if (branches.empty()) return {{}, {outer}};
  CalleeShape shape{outer.base, {}};
  for (const NodeId branch : branches) {
    shape.leaves.push_back(LeafOf(analysis, summary, {branch, outer.bound}));
  }
  return shape;
}

bool IsKnownWithoutValue(const ir::Module& module, const analysis::Domain& domain, NodeId base,
                         const analysis::AbstractValue& set) {
  return set.children.size() == 1 &&
         (module.AsConstant(base) != nullptr || domain[set.children[0]].children.empty());
}

analysis::ValueId WithBound(const Analysis& analysis, const Summary& summary,
                            analysis::ValueId callable, const CalleeShape::Leaf& leaf) {
  if (leaf.bound.empty()) return callable;
  const analysis::Domain& domain = analysis.program().domain();
  analysis::ValueDraft draft(domain[callable]);
  for (const NodeId node : leaf.bound) draft.children.push_back(analysis.ValueOf(summary, node));
  return draft.InternIn(domain.values);
}

}  // namespace anfer::specialize
