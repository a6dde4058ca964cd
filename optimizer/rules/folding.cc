#include <algorithm>
#include <deque>
#include <string>

#include "analysis/domain/constants.h"
#include "optimizer/passes/inline.h"
#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

constexpr int64_t kMostBytes = int64_t{1} << 56;

int64_t BytesOf(ir::DType dtype, int64_t count) {
  return count > kMostBytes / 16 ? kMostBytes : count * ir::BitWidth(dtype) / 8;
}

// The bytes of the root's results, by their shapes. Nothing where the analysis states no shape
// though it knows the operands, which is where the specification and a runtime disagree.
std::optional<int64_t> ExpectedBytes(const Editor& editor, const analysis::AbstractValue& result) {
  if (result.kind == analysis::ValueKind::kTuple) {
    int64_t total = 0;
    for (const analysis::ValueId item : result.children) {
      const std::optional<int64_t> bytes = ExpectedBytes(editor, editor.values()[item]);
      if (!bytes) return std::nullopt;
      total = std::min(total + *bytes, kMostBytes);
    }
    return total;
  }
  if (result.kind != analysis::ValueKind::kTensor) return std::nullopt;
  if (const std::optional<int64_t> count = editor.values().StaticCount(result))
    return BytesOf(result.dtype, *count);
  // The data decide these shapes, and the folder's own limit applies.
  const ir::OpId id = editor.OperatorOf(editor.root());
  const bool selects = id == op::kCompress ||
                       (id == op::kNonZero && editor.RankOf(editor.Operand(editor.root(), 0)) > 0);
  return selects ? std::optional<int64_t>(0) : std::nullopt;
}

NodeId AsLiteral(Editor& editor, M /*match*/) {
  const analysis::ValueId value = editor.program().ValueOf(editor.root());
  if (editor.values()[value].kind != analysis::ValueKind::kTensor ||
      !IsLiteral(editor.values(), value)) {
    return {};
  }
  return editor.KeepingCalls(editor.Canonical(AddLiteral(editor.values(), value, editor.module())));
}

// The root's result, if its operands are constants and the model's limits allow.
NodeId Folded(Editor& editor, M /*match*/) {
  ir::Module& module = editor.module();
  ModelTarget& model = *editor.model();
  const NodeId root = editor.root();
  if (editor.OperatorOf(root) == op::kUnknown) return {};

  const size_t count = module[root].arguments().size();
  int64_t given = 0;
  int64_t freed = 0;
  for (size_t at = 0; at < count; ++at) {
    const NodeId operand = editor.Operand(root, at);
    if (!operand.valid()) continue;
    const ir::TensorLiteral* tensor = editor.TensorOf(operand);
    if (tensor == nullptr) return {};
    const int64_t bytes = BytesOf(tensor->dtype, tensor->ElementCount());
    given = std::min(given + bytes, kMostBytes);
    if (editor.IsSingleUse(operand)) freed = std::min(freed + bytes, kMostBytes);
  }
  if (!model.folder.Folds(editor.PrimitiveOf(root))) return {};
  std::optional<int64_t> expected = ExpectedBytes(editor, editor.TypeOf(root));
  if (!expected) {
    expected = ExpectedBytes(editor, editor.values()[editor.Infer(root, module[root].arguments())]);
  }
  if (!expected || *expected > freed + model.max_growth || given + *expected > model.fold_budget)
    return {};
  model.fold_budget -= given + *expected;

  std::deque<std::string> storage;
  std::deque<ir::TensorLiteral> loaded;
  std::vector<const ir::TensorLiteral*> inputs;
  for (size_t at = 0; at < count; ++at) {
    const NodeId operand = editor.Operand(root, at);
    const std::optional<ir::TensorLiteral> tensor = editor.Load(operand, storage.emplace_back());
    if (operand.valid() && !tensor) return {};
    inputs.push_back(tensor ? &loaded.emplace_back(*tensor) : nullptr);
  }
  // Kernels may need copies of their operands, and wider temporaries.
  constexpr int64_t kWorkingRoom = 8;
  const std::optional<ConstantFolder::Result> result =
      model.folder.Fold(editor.PrimitiveOf(root), inputs,
                        {kWorkingRoom * (given + model.max_growth) + (1 << 16), editor.MayRound()});
  if (!result) return {};
  int64_t made = 0;
  for (const ir::TensorLiteral& output : result->outputs) made += std::ssize(output.bytes);
  if (made > freed + model.max_growth) return {};

  module.KeepAlive(result->owner);
  std::vector<NodeId> outputs;
  for (const ir::TensorLiteral& output : result->outputs)
    outputs.push_back(editor.Constant(output));
  return outputs.size() == 1 ? outputs[0]
                             : editor.Emit(ir::Builtin::kTuple, outputs, {.may_fail = false});
}

NodeId TakenBranch(Editor& editor, NodeId selector) {
  const ir::Module& module = editor.module();
  const std::optional<Ints> condition = editor.IntsOf(module[selector].inputs[1]);
  if (!condition || condition->size() != 1) return {};
  const ir::GraphId branch = module.AsGraph(module[selector].inputs[(*condition)[0] != 0 ? 2 : 3]);
  return InlinesWithoutCopies(editor.program(), branch, editor.opset()) ? InlineCall(editor, branch)
                                                                        : NodeId{};
}

}  // namespace

int64_t FoldBudget(const ir::Module& module, int64_t max_growth) {
  constexpr int64_t kTimesEachWeight = 32;
  constexpr int64_t kBytesPerNode = 4 << 10;
  constexpr int64_t kLargestFolds = 4096;
  constexpr int64_t kLeastGrowth = 64 << 10;
  int64_t weights = 0;
  for (NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const ir::Constant* constant = module.AsConstant(node);
    if (constant == nullptr || constant->kind != ir::Constant::Kind::kTensor) continue;
    const ir::TensorLiteral& tensor = module[constant->tensor()];
    weights = std::min(weights + BytesOf(tensor.dtype, tensor.ElementCount()), kMostBytes);
  }
  return kTimesEachWeight * weights + kBytesPerNode * module.node_count() +
         kLargestFolds * std::max(max_growth, kLeastGrowth);
}

std::vector<Rule> FoldingRules() {
  using enum Licence;
  const Pattern any = One(0);
  return {
      // Otherwise each folded node with several outputs would hold up its users for a round.
      ReadTupleItem("fold-item"),
      {"fold-known-value", kMaySucceed, any, AsLiteral},
      {"fold-operator", kRounding, any, Folded},
      {"fold-exact-operator", kExact, any, Folded, [](E editor, M) { return !editor.MayRound(); }},
  };
}

std::vector<Rule> BranchRules() {
  const Pattern selector = One(0);
  const Pattern operands = Many(1);
  return {{"take-branch", Licence::kExact, Call(Apply(ir::Builtin::kSwitch, operands).As(selector)),
           [=](E editor, M m) { return TakenBranch(editor, m[selector]); }}};
}

}  // namespace anfer::optimizer
