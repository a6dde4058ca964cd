#include "optimizer/pattern.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;
using Kind = Pattern::Kind;

bool IsCommutative(const Pattern& pattern) {
  return (pattern.name == "Add" || pattern.name == "Mul") && pattern.parts.size() == 2 &&
         pattern.parts[1].kind != Kind::kMany;
}

// A rule moves its root's check with it: the nodes that it builds fail if and when the root did.
NodeId Build(Rewriter& rewriter, const Pattern& pattern, const Match& match) {
  if (pattern.kind == Kind::kOne) return match[pattern];
  std::vector<NodeId> parts;
  for (const Pattern& part : pattern.parts) {
    if (part.kind == Kind::kMany) {
      parts.insert(parts.end(), match.All(part).begin(), match.All(part).end());
    } else {
      parts.push_back(Build(rewriter, part, match));
    }
  }
  const NodeFacts facts{.may_fail = rewriter.program().FactsOf(rewriter.root()).may_fail};
  if (pattern.kind == Kind::kBuiltin) return rewriter.Emit(pattern.builtin, parts, facts);
  return rewriter.Emit(parts[0], std::span(parts).subspan(1), facts);
}

}  // namespace

Pattern Compose(Kind kind, ir::Builtin builtin, std::string_view name,
                std::initializer_list<const Pattern*> parts) {
  Pattern pattern{.kind = kind, .builtin = builtin, .name = name};
  for (const Pattern* part : parts) pattern.parts.push_back(*part);
  return pattern;
}

bool Match::Try(const ir::Module& module, const Pattern& pattern, NodeId id) {
  if (pattern.variable >= 0) {
    NodeId& bound = nodes_[pattern.variable];
    if (bound.valid() && bound != id) return false;
    bound = id;
  }
  if (pattern.kind == Kind::kOne) return true;
  const ir::Node& node = module[id];
  if (node.kind != ir::NodeKind::kApply) return false;
  const ir::Primitive* primitive = module.AsPrimitive(node.callee());
  if ((primitive == nullptr) != (pattern.kind == Kind::kCall)) return false;
  if (primitive != nullptr && primitive->builtin != pattern.builtin) return false;
  if (pattern.kind == Kind::kOperator &&
      (primitive->name != pattern.name || !primitive->domain.empty())) {
    return false;
  }
  if (is_open_ != nullptr && !(*is_open_)(id)) return false;
  std::span<const NodeId> operands = node.inputs.subspan(primitive == nullptr ? 0 : 1);
  if (IsCommutative(pattern) && operands.size() == 2) {
    const Match before = *this;
    if (Try(module, pattern.parts[0], operands[0]) && Try(module, pattern.parts[1], operands[1]))
      return true;
    *this = before;
    return Try(module, pattern.parts[0], operands[1]) && Try(module, pattern.parts[1], operands[0]);
  }
  for (const Pattern& part : pattern.parts) {
    if (part.kind == Kind::kMany) {
      lists_[part.variable] = operands;
      return true;
    }
    if (operands.empty() || !Try(module, part, operands[0])) return false;
    operands = operands.subspan(1);
  }
  return operands.empty();
}

NodeId ApplyFirst(Rewriter& rewriter, std::span<const Rule> rules, Match::Filter is_open) {
  for (const Rule& rule : rules) {
    Match match(is_open);
    if (!match.Try(rewriter.module(), rule.from, rewriter.root())) continue;
    if (rule.when && !rule.when(match)) continue;
    const auto* pattern = std::get_if<Pattern>(&rule.to);
    const NodeId replacement = pattern != nullptr ? Build(rewriter, *pattern, match)
                                                  : std::get<Rule::Build>(rule.to)(match);
    if (replacement.valid()) return replacement;
  }
  return {};
}

bool ApplyRules(Rewriter& rewriter, std::span<const Rule> rules) {
  return rewriter.Run([&](NodeId) { return ApplyFirst(rewriter, rules); });
}

}  // namespace anfer::optimizer
