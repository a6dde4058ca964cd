#include <algorithm>

#include "optimizer/passes/passes.h"
#include "optimizer/passes/signatures.h"
#include "optimizer/pattern.h"

namespace anfer::optimizer {

using ir::NodeId;

bool EliminatePartials(TypedModule& program) {
  Rewriter rewriter(program);
  Signatures signatures(rewriter);
  const Pattern f = One(0);
  const Pattern xs = Many(1);
  const Pattern ys = Many(2);

  // A keyword cannot leave its graph, and must not reach a primitive.
  const auto can_move = [&](const Match& match) {
    const ir::Module& module = program.module();
    const auto is_keyword = [&](NodeId node) {
      return module.Applies(node, ir::Builtin::kKeyword);
    };
    const auto is_stuck = [&](NodeId node) {
      return is_keyword(node) && module[node].owner != rewriter.graph();
    };
    const auto has = [&](const Pattern& list, const auto& test) {
      return std::any_of(match.All(list).begin(), match.All(list).end(), test);
    };
    const bool is_primitive = module.AsPrimitive(match[f]) != nullptr;
    return !has(xs, is_stuck) && !(is_primitive && (has(xs, is_keyword) || has(ys, is_keyword)));
  };
  const auto keeps_tokens_last = [&](const Match& match) {
    if (!can_move(match)) return false;
    return match.All(ys).empty() ||
           std::all_of(match.All(xs).begin(), match.All(xs).end(), [&](NodeId bound) {
             return program.TokenKindOf(bound) == ir::Effects::kNone;
           });
  };
  // partial(f, a, u)(b)  =>  f'(a, b, u)
  const auto with_tokens_moved = [&](const Match& match) -> NodeId {
    std::vector<NodeId> given(match.All(xs).begin(), match.All(xs).end());
    given.insert(given.end(), match.All(ys).begin(), match.All(ys).end());
    const std::vector<uint32_t> order = TokensLast(program, given);
    if (order.empty()) return {};
    const NodeFacts facts = program.FactsOf(rewriter.root());
    if (std::is_sorted(order.begin(), order.end())) return rewriter.Emit(match[f], given, facts);
    const ir::GraphId callee = program.module().AsGraph(match[f]);
    if (!signatures.TakesPlainly(callee, given.size())) return {};
    std::vector<NodeId> arguments;
    std::vector<uint32_t> sources(given.size());
    for (const uint32_t from : order) {
      sources[from] = arguments.size();
      arguments.push_back(given[from]);
    }
    return rewriter.Emit(signatures.Variant(callee, sources, arguments), arguments, facts);
  };
  const auto cannot_fail = [&](const Match&) { return !program.FactsOf(rewriter.root()).may_fail; };

  const Rule rules[] = {
      {Partial(f), f, cannot_fail},
      {Partial(Partial(f, xs), ys), Partial(f, xs, ys), can_move},
      {Call(Partial(f, xs), ys), Call(f, xs, ys), keeps_tokens_last},
      {Call(Partial(f, xs), ys), with_tokens_moved, can_move},
  };
  return ApplyRules(rewriter, rules);
}

}  // namespace anfer::optimizer
