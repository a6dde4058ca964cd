#include "api/compile/range_rules.h"

#include "api/compile/user_rewrite.h"
#include "ranges/idle.h"

namespace anfer::detail {
namespace {

// It lasts for one run of the rules, in which nodes keep their ids.
struct KnownBounds : ranges::IdleNodes {
  explicit KnownBounds(optimizer::Editor& /*editor*/) {}
};

}  // namespace

std::vector<optimizer::Rule> RangeRules(const analysis::Options& options) {
  using optimizer::Licence;
  using ranges::IdleNodes;
  std::vector<optimizer::Rule> rules;
  const auto add = [&](const char* name, Licence licence, std::initializer_list<ir::OpId> operators,
                       std::optional<NodeView> (IdleNodes::*rewrite)(RewriteSite&)) {
    const auto build = [rewrite, &options](optimizer::Editor& editor, const optimizer::Match&) {
      IdleNodes& known = editor.State<KnownBounds>();
      return OfferRoot(
          editor, [&](RewriteSite& site) { return (known.*rewrite)(site); }, options);
    };
    for (const ir::OpId id : operators)
      rules.push_back({name, licence, optimizer::Op(id, optimizer::Many(0)), build});
  };
  // Runtimes differ in the sign of a zero that Clip or Relu gives.
  add("drop-limit", Licence::kRounding | Licence::kMaySucceed, {op::kClip, op::kRelu, op::kAbs},
      &IdleNodes::DropLimit);
  add("fold-comparison", Licence::kMaySucceed,
      {op::kLess, op::kLessOrEqual, op::kGreater, op::kGreaterOrEqual, op::kEqual},
      &IdleNodes::FoldComparison);
  add("drop-choice", Licence::kMaySucceed, {op::kWhere}, &IdleNodes::DropChoice);
  return rules;
}

}  // namespace anfer::detail
