#include "optimizer/passes/passes.h"
#include "optimizer/pattern.h"

namespace anfer::optimizer {

using ir::Builtin;
using ir::NodeId;

namespace {

bool RewriteTuples(TypedModule& program, bool reuses_wholes) {
  const ir::Module& module = program.module();
  Rewriter rewriter(program);
  const Pattern index = One(0);
  const Pattern whole = One(1);
  const Pattern items = Many(2);

  const auto constant_index = [&](NodeId node) {
    const ir::Constant* constant = module.AsConstant(node);
    return constant != nullptr && constant->dtype == ir::DType::kInt64 ? constant->bits : INT64_MAX;
  };
  const auto selected_item = [&](const Match& match) -> NodeId {
    const auto count = static_cast<int64_t>(match.All(items).size());
    const int64_t at = constant_index(match[index]);
    return at >= -count && at < count ? match.All(items)[at < 0 ? at + count : at] : NodeId{};
  };
  // (t[0], t[1], ...) of all of t's items
  const auto rebuilds_whole = [&](const Match&) {
    if (!reuses_wholes) return false;
    const std::span<const NodeId> parts = module[rewriter.root()].arguments();
    const NodeId source = module[parts[0]].inputs[1];
    for (size_t at = 0; at < parts.size(); ++at) {
      const std::span<const NodeId> inputs = module[parts[at]].inputs;
      if (!module.Applies(parts[at], Builtin::kGetItem) || inputs.size() != 3 ||
          inputs[1] != source || constant_index(inputs[2]) != static_cast<int64_t>(at)) {
        return false;
      }
    }
    return program.TypeOf(source).kind == analysis::ValueKind::kTuple &&
           program.TypeOf(source).children.size() == parts.size();
  };

  const Rule rules[] = {
      {Apply(Builtin::kGetItem, Apply(Builtin::kTuple, items), index), selected_item},
      {Apply(Builtin::kSwitchLayer, index, Apply(Builtin::kTuple, items)), selected_item},
      {Apply(Builtin::kTuple, Apply(Builtin::kGetItem, whole, index), items), whole,
       rebuilds_whole},
  };
  return rewriter.Run([&](NodeId node) {
    if (!module.Applies(node, op::kAt) || module[node].arguments().size() != 2)
      return ApplyFirst(rewriter, rules);
    const NodeId list = module[node].inputs[1];
    const int64_t at = constant_index(module[node].inputs[2]);
    const bool is_visible =
        module.Applies(list, op::kList) && at >= 0 && at < std::ssize(module[list].arguments());
    return is_visible ? module[list].arguments()[at] : NodeId{};
  });
}

}  // namespace

bool SimplifyTuples(TypedModule& program) { return RewriteTuples(program, true); }
bool ReadTupleItems(TypedModule& program) { return RewriteTuples(program, false); }

}  // namespace anfer::optimizer
