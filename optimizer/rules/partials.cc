#include <algorithm>

#include "optimizer/passes/signatures.h"
#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;
using NodeSpan = std::span<const NodeId>;

// A keyword cannot leave its graph, and must not reach a primitive.
bool CanMoveArguments(const Editor& editor, NodeId callee, NodeSpan bound, NodeSpan given) {
  const ir::Module& module = editor.module();
  const auto is_keyword = [&](NodeId node) { return module.Applies(node, ir::Builtin::kKeyword); };
  const auto is_stuck = [&](NodeId node) {
    return is_keyword(node) && module[node].owner != editor.graph();
  };
  const auto has = [](NodeSpan nodes, const auto& test) {
    return std::any_of(nodes.begin(), nodes.end(), test);
  };
  const bool is_primitive = module.AsPrimitive(callee) != nullptr;
  return !has(bound, is_stuck) &&
         !(is_primitive && (has(bound, is_keyword) || has(given, is_keyword)));
}

// partial(f, a, u)(b)  =>  f'(a, b, u), for a token u.
NodeId WithTokensMoved(Editor& editor, NodeId function, NodeSpan bound, NodeSpan more) {
  std::vector<NodeId> given(bound.begin(), bound.end());
  given.insert(given.end(), more.begin(), more.end());
  const std::vector<uint32_t> order = TokensLast(editor.program(), given);
  if (order.empty()) return {};
  const NodeFacts facts = editor.program().FactsOf(editor.root());
  if (std::is_sorted(order.begin(), order.end())) return editor.Emit(function, given, facts);
  const ir::GraphId callee = editor.module().AsGraph(function);
  auto& signatures = editor.State<Signatures>();
  if (!signatures.TakesPlainly(callee, given.size())) return {};
  std::vector<NodeId> arguments;
  std::vector<uint32_t> sources(given.size());
  for (const uint32_t from : order) {
    sources[from] = arguments.size();
    arguments.push_back(given[from]);
  }
  return editor.Emit(signatures.Variant(callee, sources, arguments), arguments, facts);
}

}  // namespace

std::vector<Rule> PartialRules() {
  using enum Licence;
  const Pattern f = One(0);
  const Pattern xs = Many(1);
  const Pattern ys = Many(2);
  const auto can_move = [=](E editor, M m) {
    return CanMoveArguments(editor, m[f], m.All(xs), m.All(ys));
  };
  const auto keeps_tokens_last = [=](E editor, M m) {
    const auto is_token = [&](NodeId bound) {
      return editor.program().TokenKindOf(bound) != ir::Effects::kNone;
    };
    return can_move(editor, m) &&
           (m.All(ys).empty() || std::none_of(m.All(xs).begin(), m.All(xs).end(), is_token));
  };
  const auto with_tokens_moved = [=](E editor, M m) {
    return WithTokensMoved(editor, m[f], m.All(xs), m.All(ys));
  };
  return {
      {"drop-empty-partial", kMaySucceed, Partial(f), f},
      {"merge-partials", kExact, Partial(Partial(f, xs), ys), Partial(f, xs, ys), can_move},
      {"call-partial", kExact, Call(Partial(f, xs), ys), Call(f, xs, ys), keeps_tokens_last},
      {"call-partial", kExact, Call(Partial(f, xs), ys), with_tokens_moved, can_move},
  };
}

}  // namespace anfer::optimizer
