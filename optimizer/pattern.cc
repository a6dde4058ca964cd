#include "optimizer/pattern.h"

#include "optimizer/editor.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;
using Kind = Pattern::Kind;

bool IsCommutative(const Pattern& pattern) {
  return (pattern.id == op::kAdd || pattern.id == op::kMul) && pattern.parts.size() == 2 &&
         pattern.parts[1].kind != Kind::kMany;
}

}  // namespace

Pattern Compose(Kind kind, ir::Builtin builtin, ir::OpId id,
                std::initializer_list<const Pattern*> parts) {
  Pattern pattern{.kind = kind, .builtin = builtin, .id = id};
  for (const Pattern* part : parts) pattern.parts.push_back(*part);
  return pattern;
}

bool Pattern::FitsCallee(const ir::Primitive* primitive) const {
  if (kind == Kind::kOne) return true;
  if (primitive == nullptr || kind == Kind::kCall)
    return primitive == nullptr && kind == Kind::kCall;
  return primitive->builtin == builtin && (kind != Kind::kOperator || primitive->id == id);
}

bool Match::Try(const Editor& editor, const Pattern& pattern, NodeId id) {
  if (pattern.variable >= 0) {
    NodeId& bound = nodes_[pattern.variable];
    if (bound.valid() && bound != id) return false;
    bound = id;
  }
  if (pattern.kind == Kind::kOne) return true;
  const ir::Node& node = editor.module()[id];
  if (node.kind != ir::NodeKind::kApply) return false;
  const ir::Primitive* primitive = editor.module().AsPrimitive(node.callee());
  if (!pattern.FitsCallee(primitive)) return false;
  if (pattern.kind == Kind::kOperator && primitive->domain.empty() &&
      editor.OperatorOf(id) == op::kUnknown)
    return false;
  std::span<const NodeId> operands = node.inputs.subspan(primitive == nullptr ? 0 : 1);
  if (IsCommutative(pattern) && operands.size() == 2) {
    const Match before = *this;
    if (Try(editor, pattern.parts[0], operands[0]) && Try(editor, pattern.parts[1], operands[1]))
      return true;
    *this = before;
    return Try(editor, pattern.parts[0], operands[1]) && Try(editor, pattern.parts[1], operands[0]);
  }
  for (const Pattern& part : pattern.parts) {
    if (part.kind == Kind::kMany) {
      lists_[part.variable] = operands;
      return true;
    }
    if (operands.empty() || !Try(editor, part, operands[0])) return false;
    operands = operands.subspan(1);
  }
  return operands.empty();
}

}  // namespace anfer::optimizer
