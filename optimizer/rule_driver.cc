#include "optimizer/rule_driver.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "optimizer/rule.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

// The new nodes fail if and when the root did.
NodeId Instantiate(Editor& editor, const Pattern& pattern, const Match& match) {
  if (pattern.kind == Pattern::Kind::kOne) return match[pattern];
  std::vector<NodeId> parts;
  for (const Pattern& part : pattern.parts) {
    if (part.kind == Pattern::Kind::kMany) {
      parts.insert(parts.end(), match.All(part).begin(), match.All(part).end());
    } else {
      parts.push_back(Instantiate(editor, part, match));
    }
  }
  const NodeFacts facts{.may_fail = editor.RootMayFail()};
  if (pattern.kind == Pattern::Kind::kBuiltin) return editor.Emit(pattern.builtin, parts, facts);
  return editor.Emit(parts[0], std::span(parts).subspan(1), facts);
}

class RuleDriver {
 public:
  RuleDriver(TypedModule& program, std::span<const Rule* const> rules,
             const RewriteOptions& options)
      : rules_(rules), licence_(options.licence), editor_(program, options), uses_(rules.size()) {}

  bool Run(RuleUses& uses) {
    const uint32_t node_count = editor_.module().node_count();
    const bool has_replaced = editor_.Run([this](NodeId root) { return Visit(root); });
    for (size_t at = 0; at < rules_.size(); ++at) {
      if (uses_[at] > 0) uses[rules_[at]->name] += uses_[at];
    }
    // A rule that declined may have left nodes that no graph lists.
    return has_replaced || editor_.module().node_count() != node_count;
  }

 private:
  using Positions = std::vector<uint32_t>;  // In `rules_`.
  using ByLicence = std::array<Positions, static_cast<size_t>(Licence::kAny) + 1>;

  NodeId Visit(NodeId root) {
    if (!editor_.EnterRoot()) return {};
    for (const uint32_t at : CandidatesFor(root)) {
      const NodeId replacement = Try(*rules_[at]);
      if (!replacement.valid()) continue;
      ++uses_[at];
      if (replacement != root) return replacement;
      editor_.NoteChange();
      break;
    }
    return {};
  }

  // The rules whose patterns start with the node's callee, and that have a licence there.
  const Positions& CandidatesFor(NodeId node) {
    const ir::Module& module = editor_.module();
    const ir::Constant* callee = module.AsConstant(module[node].callee());
    const bool is_primitive = callee != nullptr && callee->kind == ir::Constant::Kind::kPrimitive;
    std::optional<ByLicence>& known =
        is_primitive ? by_primitive_[callee->primitive()] : for_calls_;
    if (!known) known = RulesFor(module.AppliedPrimitive(node));
    if (known->back().empty()) return known->back();
    const bool may_succeed = Covers(licence_, Licence::kMaySucceed) || !editor_.RootMayFail();
    return (
        *known)[static_cast<size_t>((editor_.MayRound() ? Licence::kRounding : Licence::kExact) |
                                    (may_succeed ? Licence::kMaySucceed : Licence::kExact))];
  }

  ByLicence RulesFor(const ir::Primitive* primitive) const {
    // A call may fail inside its callee.
    const bool is_call = primitive == nullptr || ir::IsHigherOrder(primitive->builtin);
    ByLicence found;
    // The rules keep values, but not which memory a view shares.
    if (primitive != nullptr && ir::GivesView(*primitive)) return found;
    for (uint32_t at = 0; at < rules_.size(); ++at) {
      const Licence needed = rules_[at]->licence;
      if (!rules_[at]->from.FitsCallee(primitive) ||
          (is_call && !Covers(licence_ | Licence::kRounding, needed))) {
        continue;
      }
      for (size_t granted = 0; granted < found.size(); ++granted) {
        if (Covers(static_cast<Licence>(granted), needed)) found[granted].push_back(at);
      }
    }
    return found;
  }

  NodeId Try(const Rule& rule) {
    Match match;
    if (!match.Try(editor_, rule.from, editor_.root()) ||
        (rule.since > 0 && editor_.opset() < rule.since) ||
        (rule.when && !rule.when(editor_, match))) {
      return {};
    }
    const auto* pattern = std::get_if<Pattern>(&rule.to);
    return editor_.Settle(pattern != nullptr ? Instantiate(editor_, *pattern, match)
                                             : std::get<Rule::Build>(rule.to)(editor_, match));
  }

  std::span<const Rule* const> rules_;
  Licence licence_;
  Editor editor_;
  std::vector<uint64_t> uses_;
  std::optional<ByLicence> for_calls_;
  ir::SideTable<ir::PrimitiveId, std::optional<ByLicence>> by_primitive_;
};

}  // namespace

bool ApplyRules(TypedModule& program, std::span<const Rule* const> rules,
                const RewriteOptions& options, RuleUses& uses) {
  // In a model, the walk also merges equal constants.
  const auto may_apply = [&](const Rule* rule) { return rule->from.MayOccurIn(program.module()); };
  if (options.model == nullptr && std::none_of(rules.begin(), rules.end(), may_apply)) return false;
  return RuleDriver(program, rules, options).Run(uses);
}

}  // namespace anfer::optimizer
