// switch(c, partial(f, a, b), partial(g, b, d))(z)  =>  switch(c, f', g')(a, b, d, z)

#include <algorithm>

#include "ir/hash_tables.h"
#include "optimizer/passes/signatures.h"
#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::Builtin;
using ir::NodeId;
using NodeSpan = std::span<const NodeId>;

struct Branch {
  ir::GraphId graph;
  NodeSpan bound;
};

// The branches and the arguments of a call, once no branch binds anything.
struct Unbound {
  std::vector<NodeId> branches;  // None if the rewrite is declined.
  std::vector<NodeId> arguments;
};

Branch BranchOf(const ir::Module& module, NodeId node) {
  if (!module.Applies(node, Builtin::kPartial) || module[node].arguments().empty()) {
    return {module.AsGraph(node), {}};
  }
  return {module.AsGraph(module[node].inputs[1]), module[node].arguments().subspan(1)};
}

Unbound Unbind(TypedModule& program, Signatures& signatures, NodeSpan selected,
               NodeSpan arguments) {
  const ir::Module& module = program.module();
  std::vector<Branch> branches;
  NodeSpan longest;
  for (const NodeId node : selected) {
    const Branch& branch = branches.emplace_back(BranchOf(module, node));
    if (!signatures.TakesPlainly(branch.graph, branch.bound.size() + arguments.size())) return {};
    if (branch.bound.size() > longest.size()) longest = branch.bound;
  }
  if (std::all_of(selected.begin(), selected.end(),
                  [&](NodeId node) { return module.AsGraph(node).valid(); })) {
    return {};
  }

  std::vector<NodeId> all(longest.begin(), longest.end());
  ir::HashMap<NodeId, uint32_t> positions;
  for (uint32_t at = 0; at < all.size(); ++at) positions.try_emplace(all[at], at);
  for (const Branch& branch : branches) {
    for (const NodeId node : branch.bound) {
      if (positions.try_emplace(node, all.size()).second) all.push_back(node);
    }
  }
  const size_t bound_count = all.size();
  all.insert(all.end(), arguments.begin(), arguments.end());
  const std::vector<uint32_t> order = TokensLast(program, all);
  if (order.size() != all.size()) return {};

  Unbound unbound;
  std::vector<uint32_t> moved(all.size());
  for (const uint32_t from : order) {
    moved[from] = unbound.arguments.size();
    unbound.arguments.push_back(all[from]);
  }
  for (const Branch& branch : branches) {
    std::vector<uint32_t> sources;
    for (size_t at = 0; at < branch.bound.size(); ++at) {
      sources.push_back(moved[all[at] == branch.bound[at] ? at : positions.at(branch.bound[at])]);
    }
    sources.insert(sources.end(), moved.begin() + static_cast<ptrdiff_t>(bound_count), moved.end());
    unbound.branches.push_back(signatures.Variant(branch.graph, sources, unbound.arguments));
  }
  return unbound;
}

NodeId WithBranchesUnbound(Editor& editor, NodeId selector, NodeSpan branches, NodeSpan arguments) {
  TypedModule& program = editor.program();
  Unbound unbound = Unbind(program, editor.State<Signatures>(), branches, arguments);
  if (unbound.branches.empty()) return {};
  const ir::Node old = program.module()[selector];
  if (program.module().Applies(selector, Builtin::kSwitchLayer)) {
    unbound.branches = {editor.Emit(Builtin::kTuple, unbound.branches,
                                    {program.Portable(program.ValueOf(old.inputs[2])), false})};
  }
  unbound.branches.insert(unbound.branches.begin(), old.inputs[1]);
  // Directly before the call, the old selector makes no check that the new one does not.
  const bool takes_check = editor.previous() == selector;
  NodeFacts facts = program.FactsOf(selector);
  if (takes_check) program.SetFacts(selector, {facts.value, false});
  facts.may_fail &= takes_check;
  return editor.Emit(editor.Emit(old.callee(), unbound.branches, facts), unbound.arguments,
                     program.FactsOf(editor.root()));
}

}  // namespace

std::vector<Rule> SelectorPartialRules() {
  using enum Licence;
  const Pattern choice = One(0);
  const Pattern selector = One(1);
  const Pattern branches = Many(2);
  const Pattern arguments = Many(3);
  const auto unbound = [=](E editor, M m) {
    return WithBranchesUnbound(editor, m[selector], m.All(branches), m.All(arguments));
  };
  return {
      {"unbind-branches", kExact,
       Call(Apply(Builtin::kSwitch, choice, branches).As(selector), arguments), unbound},
      {"unbind-branches", kExact,
       Call(Apply(Builtin::kSwitchLayer, choice, Apply(Builtin::kTuple, branches)).As(selector),
            arguments),
       unbound},
  };
}

}  // namespace anfer::optimizer
