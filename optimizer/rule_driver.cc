#include "optimizer/rule_driver.h"

#include <optional>
#include <vector>

#include "optimizer/rule.h"
#include "specialize/families.h"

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

  // The rules whose patterns start with the node's callee.
  const Positions& CandidatesFor(NodeId node) {
    const ir::Module& module = editor_.module();
    const ir::Primitive* primitive = module.AppliedPrimitive(node);
    std::optional<Positions>& known =
        primitive == nullptr ? for_calls_
                             : by_primitive_[module.AsConstant(module[node].callee())->primitive()];
    if (known) return *known;
    known.emplace();
    for (uint32_t at = 0; at < rules_.size(); ++at) {
      if (rules_[at]->from.FitsCallee(primitive)) known->push_back(at);
    }
    return *known;
  }

  bool IsLicensed(const Rule& rule) const {
    if (Covers(rule.licence, Licence::kRounding) && !editor_.MayRound()) return false;
    if (!Covers(rule.licence, Licence::kMaySucceed) || Covers(licence_, Licence::kMaySucceed))
      return true;
    return !editor_.RootMayFail() &&
           !specialize::CalledBy(editor_.module(), editor_.root()).valid();
  }

  NodeId Try(const Rule& rule) {
    Match match;
    if (!match.Try(editor_, rule.from, editor_.root()) || !IsLicensed(rule) ||
        editor_.opset() < rule.since || (rule.when && !rule.when(editor_, match))) {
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
  std::optional<Positions> for_calls_;
  ir::SideTable<ir::PrimitiveId, std::optional<Positions>> by_primitive_;
};

}  // namespace

bool ApplyRules(TypedModule& program, std::span<const Rule* const> rules,
                const RewriteOptions& options, RuleUses& uses) {
  return RuleDriver(program, rules, options).Run(uses);
}

}  // namespace anfer::optimizer
