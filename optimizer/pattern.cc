#include "optimizer/pattern.h"

#include <algorithm>

#include "optimizer/editor.h"
#include "optimizer/primitives.h"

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

bool Pattern::MayOccurIn(const ir::Module& module) const {
  const bool is_primitive = kind == Kind::kBuiltin || kind == Kind::kOperator;
  const auto fits = [&](const ir::Primitive& primitive) { return FitsCallee(&primitive); };
  return (!is_primitive || ListsPrimitive(module, fits)) &&
         std::all_of(parts.begin(), parts.end(),
                     [&](const Pattern& part) { return part.MayOccurIn(module); });
}

bool Match::Bind(const Pattern& pattern, NodeId id) {
  if (pattern.variable < 0) return true;
  NodeId& bound = nodes_[pattern.variable];
  if (bound.valid() && bound != id) return false;
  bound = id;
  return true;
}

bool Match::Try(const Editor& editor, const Pattern& pattern, NodeId id) {
  if (!Bind(pattern, id)) return false;
  if (pattern.kind == Kind::kOne) return true;
  const ir::Node& node = editor.module()[id];
  if (node.kind != ir::NodeKind::kApply) return false;
  const ir::Primitive* primitive = editor.module().AsPrimitive(node.callee());
  return pattern.FitsCallee(primitive) &&
         TryOperands(editor, pattern, node.inputs.subspan(primitive == nullptr ? 0 : 1)) &&
         (pattern.kind != Kind::kOperator || !primitive->domain.empty() ||
          editor.OperatorOf(id) != op::kUnknown);
}

bool Match::TryOperands(const Editor& editor, const Pattern& pattern,
                        std::span<const NodeId> operands) {
  const auto fits = [&](const Pattern& part, NodeId operand) {
    return part.kind == Kind::kOne ? Bind(part, operand) : Try(editor, part, operand);
  };
  if (IsCommutative(pattern) && operands.size() == 2) {
    const Match before = *this;
    if (fits(pattern.parts[0], operands[0]) && fits(pattern.parts[1], operands[1])) return true;
    *this = before;
    return fits(pattern.parts[0], operands[1]) && fits(pattern.parts[1], operands[0]);
  }
  for (const Pattern& part : pattern.parts) {
    if (part.kind == Kind::kMany) {
      lists_[part.variable] = operands;
      return true;
    }
    if (operands.empty() || !fits(part, operands[0])) return false;
    operands = operands.subspan(1);
  }
  return operands.empty();
}

}  // namespace anfer::optimizer
