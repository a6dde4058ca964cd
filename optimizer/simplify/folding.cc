#include <algorithm>
#include <deque>
#include <string>

#include "analysis/domain/constants.h"
#include "optimizer/passes/inline.h"
#include "optimizer/simplify/rules.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

int64_t BytesOf(ir::DType dtype, int64_t count) {
  return count > INT64_MAX / 256 ? INT64_MAX / 2 : count * ir::BitWidth(dtype) / 8;
}

// Judged by the result's shape, before anything is computed. Where the data decide that shape, the
// folder's own limit applies.
bool WouldGrow(const Editor& editor, const analysis::Value& result, int64_t allowance) {
  if (result.kind == analysis::ValueKind::kTensor) {
    return BytesOf(result.dtype, editor.values().StaticCount(result).value_or(0)) > allowance;
  }
  return std::any_of(result.children.begin(), result.children.end(), [&](analysis::ValueId item) {
    return WouldGrow(editor, editor.values()[item], allowance);
  });
}

}  // namespace

NodeId FoldConstant(Editor& editor, const ConstantFolder& folder, int64_t max_growth) {
  ir::Module& module = editor.module();
  const NodeId root = editor.root();
  if (editor.TypeOf(root).kind == analysis::ValueKind::kTensor &&
      IsLiteral(editor.values(), editor.program().ValueOf(root))) {
    return editor.Canonical(AddLiteral(editor.values(), editor.program().ValueOf(root), module));
  }
  // A dequantized weight would be four times the size, and no longer quantized.
  const std::string_view name = editor.OperatorOf(root);
  if (name.empty() || name == "DequantizeLinear" || ir::IsRandom(editor.PrimitiveOf(root)))
    return {};

  const size_t count = module[root].arguments().size();
  int64_t given = 0;
  int64_t freed = 0;
  for (size_t at = 0; at < count; ++at) {
    const NodeId operand = editor.Operand(root, at);
    if (!operand.valid()) continue;
    const ir::TensorLiteral* tensor = editor.TensorOf(operand);
    if (tensor == nullptr) return {};
    given += BytesOf(tensor->dtype, tensor->ElementCount());
    if (editor.IsSingleUse(operand)) freed += BytesOf(tensor->dtype, tensor->ElementCount());
  }
  if (WouldGrow(editor, editor.TypeOf(root), freed + max_growth)) return {};

  std::deque<std::string> storage;
  std::deque<ir::TensorLiteral> loaded;
  std::vector<const ir::TensorLiteral*> inputs;
  try {
    for (size_t at = 0; at < count; ++at) {
      const ir::TensorLiteral* tensor = editor.TensorOf(editor.Operand(root, at));
      inputs.push_back(tensor == nullptr
                           ? nullptr
                           : &loaded.emplace_back(module.Load(*tensor, storage.emplace_back())));
    }
  } catch (const ir::InputError&) {
    return {};  // Its file is missing; the reference to it is kept.
  }
  // Kernels may need copies of their operands, and wider temporaries.
  constexpr int64_t kWorkingRoom = 8;
  const std::optional<ConstantFolder::Result> result = folder.Fold(
      editor.PrimitiveOf(root), inputs, kWorkingRoom * (given + max_growth) + (1 << 16));
  if (!result) return {};
  int64_t made = 0;
  for (const ir::TensorLiteral& output : result->outputs) made += std::ssize(output.bytes);
  if (made > freed + max_growth) return {};

  module.KeepAlive(result->owner);
  std::vector<NodeId> outputs;
  for (const ir::TensorLiteral& output : result->outputs)
    outputs.push_back(editor.Constant(output));
  return outputs.size() == 1 ? outputs[0]
                             : editor.Emit(ir::Builtin::kTuple, outputs, {.may_fail = false});
}

NodeId FoldBranch(Editor& editor) {
  const ir::Module& module = editor.module();
  const NodeId selector = module[editor.root()].callee();
  if (!module.Applies(selector, ir::Builtin::kSwitch)) return {};
  const std::optional<Ints> condition = editor.IntsOf(module[selector].inputs[1]);
  if (!condition || condition->size() != 1) return {};
  return InlineCall(editor, module.AsGraph(module[selector].inputs[(*condition)[0] != 0 ? 2 : 3]));
}

}  // namespace anfer::optimizer
