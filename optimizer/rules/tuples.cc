#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::Builtin;
using ir::NodeId;

// Past every end, if the node is no constant.
int64_t ConstantIndex(const Editor& editor, NodeId node) {
  const ir::Constant* constant = editor.module().AsConstant(node);
  return constant != nullptr && constant->dtype == ir::DType::kInt64 ? constant->bits : INT64_MAX;
}

// A negative index counts from the end.
NodeId ItemAt(std::span<const NodeId> items, int64_t at) {
  const int64_t count = std::ssize(items);
  return at >= -count && at < count ? items[at < 0 ? at + count : at] : NodeId{};
}

// Whether the root is (whole[0], whole[1], ...), of all the items.
bool RebuildsTuple(const Editor& editor, NodeId whole) {
  const ir::Module& module = editor.module();
  const std::span<const NodeId> parts = module[editor.root()].arguments();
  for (int64_t at = 0; at < std::ssize(parts); ++at) {
    const std::span<const NodeId> inputs = module[parts[at]].inputs;
    if (!module.Applies(parts[at], Builtin::kGetItem) || inputs.size() != 3 || inputs[1] != whole ||
        ConstantIndex(editor, inputs[2]) != at) {
      return false;
    }
  }
  return editor.TypeOf(whole).kind == analysis::ValueKind::kTuple &&
         editor.TypeOf(whole).children.size() == parts.size();
}

}  // namespace

Rule ReadTupleItem(std::string name) {
  const Pattern index = One(0);
  const Pattern items = Many(1);
  return {std::move(name), Licence::kExact,
          Apply(Builtin::kGetItem, Apply(Builtin::kTuple, items), index),
          [=](E editor, M m) { return ItemAt(m.All(items), ConstantIndex(editor, m[index])); }};
}

std::vector<Rule> TupleRules() {
  using enum Licence;
  const Pattern index = One(0);
  const Pattern whole = One(1);
  const Pattern items = Many(2);
  const auto item = [=](E editor, M m) {
    return ItemAt(m.All(items), ConstantIndex(editor, m[index]));
  };
  return {
      ReadTupleItem("read-tuple-item"),
      {"read-list-item", kExact, Op(op::kAt, Op(op::kList, items), index), item,
       [=](E editor, M m) { return ConstantIndex(editor, m[index]) >= 0; }},
      {"select-layer", kExact, Apply(Builtin::kSwitchLayer, index, Apply(Builtin::kTuple, items)),
       item},
      {"reuse-tuple", kExact, Apply(Builtin::kTuple, Apply(Builtin::kGetItem, whole, index), items),
       whole, [=](E editor, M m) { return RebuildsTuple(editor, m[whole]); }},
  };
}

}  // namespace anfer::optimizer
