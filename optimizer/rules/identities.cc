#include <algorithm>
#include <array>

#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::NodeId;

bool AllAre(const std::optional<Ints>& numbers, bool (*test)(int64_t)) {
  return numbers && std::all_of(numbers->begin(), numbers->end(), test);
}

// Concat(a, empty, b)  =>  Concat(a, b), and Concat(a, Concat(b, c))  =>  Concat(a, b, c)
NodeId Flattened(Editor& editor, std::span<const NodeId> operands) {
  // Each link of a chain would otherwise copy the operands of all those before it.
  constexpr size_t kMaxNestedOperands = 64;
  const NodeId root = editor.root();
  const int rank = editor.RankOf(root);
  if (operands.size() == 1) return operands[0];
  if (rank < 1) return {};
  const auto axis_of = [&](NodeId concat) {
    return (editor.Attribute<int64_t>(concat, "axis", 1) + rank) % rank;
  };
  const int64_t axis = axis_of(root);
  const auto is_empty = [&](NodeId operand) {
    return editor.RankOf(operand) == rank &&
           editor.NumberOf(editor.TypeOf(operand).dims[axis]) == 0;
  };
  const auto is_nested = [&](NodeId operand) {
    return editor.OperatorOf(operand) == op::kConcat && editor.IsSingleUse(operand) &&
           axis_of(operand) == axis &&
           editor.module()[operand].arguments().size() <= kMaxNestedOperands;
  };
  if (std::none_of(operands.begin(), operands.end(),
                   [&](NodeId operand) { return is_empty(operand) || is_nested(operand); })) {
    return {};
  }
  std::vector<NodeId> kept;
  for (const NodeId operand : operands) {
    if (is_empty(operand)) continue;
    const std::span<const NodeId> parts =
        is_nested(operand) ? editor.module()[operand].arguments() : std::span(&operand, 1);
    kept.insert(kept.end(), parts.begin(), parts.end());
  }
  return kept.empty() ? NodeId{} : editor.Redo(root, kept);
}

// Looks through a few operators that only move elements.
bool IsAllZeros(const Editor& editor, NodeId node) {
  constexpr int kMaxSteps = 8;
  constexpr std::array kMovers = {op::kExpand,  op::kGather, op::kReshape,   op::kSlice,
                                  op::kSqueeze, op::kTile,   op::kTranspose, op::kUnsqueeze};
  for (int step = 0; step < kMaxSteps && node.valid(); ++step) {
    if (editor.FillOf(node) == 0) return true;
    if (std::find(kMovers.begin(), kMovers.end(), editor.OperatorOf(node)) == kMovers.end()) break;
    node = editor.Operand(node, 0);
  }
  return false;
}

// A recurrent operator starts from zeros where it is given no state.
NodeId WithoutZeroStates(Editor& editor) {
  constexpr size_t kFirstState = 5;
  constexpr size_t kLastState = 6;
  const NodeId root = editor.root();
  std::vector<NodeId> kept;
  bool has_changed = false;
  for (size_t at = 0; at < editor.module()[root].arguments().size(); ++at) {
    const NodeId operand = editor.Operand(root, at);
    const bool is_idle = at >= kFirstState && at <= kLastState && IsAllZeros(editor, operand);
    kept.push_back(is_idle ? NodeId{} : operand);
    has_changed |= is_idle;
  }
  return has_changed ? editor.Redo(root, kept) : NodeId{};
}

}  // namespace

std::vector<Rule> IdentityRules() {
  using enum Licence;
  const Pattern x = One(0);
  const Pattern y = One(1);
  const Pattern z = One(2);
  const Pattern rest = Many(3);
  const auto keeps = [](const Pattern& operand) {
    return [=](E editor, M m) { return editor.AreAlike(editor.root(), m[operand]); };
  };
  const auto keeps_x = keeps(x);
  const auto is_unit = [=](double unit) {
    return [=](E editor, M m) { return editor.FillOf(m[y]) == unit && keeps_x(editor, m); };
  };
  const auto is_decided = [=](double condition, const Pattern& chosen) {
    return [=](E editor, M m) {
      return editor.FillOf(m[z]) == condition && editor.AreAlike(editor.root(), m[chosen]);
    };
  };
  const auto runs_forwards = [=](E editor, M m) {
    const NodeId steps = editor.Operand(editor.root(), 4);
    return keeps_x(editor, m) &&
           (!steps.valid() || AllAre(editor.IntsOf(steps), [](int64_t step) { return step > 0; }));
  };
  const auto pads_nothing = [](E editor, M) {
    return AllAre(editor.ListOf(editor.root(), "pads", 1), [](int64_t pad) { return pad == 0; });
  };
  const auto keeps_dtype = [=](E editor, M m) {
    const ir::DType dtype = editor.TypeOf(editor.root()).dtype;
    return dtype != ir::DType::kUnknown && dtype == editor.TypeOf(m[x]).dtype;
  };
  const auto is_inference = [](E editor, M) {
    constexpr int kFirstWithoutIsTest = 7;
    const NodeId training = editor.Operand(editor.root(), 2);
    return editor.PrimitiveOf(editor.root()).outputs == 1 &&
           editor.opset() >= kFirstWithoutIsTest &&
           (!training.valid() || editor.FillOf(training) == 0);
  };
  const auto without_zero_states = [](E editor, M) { return WithoutZeroStates(editor); };
  const auto flattened = [=](E editor, M m) { return Flattened(editor, m.All(rest)); };

  return {
      {"drop-identity", kExact, Op(op::kIdentity, x), x},
      {"drop-dropout", kMaySucceed, Op(op::kDropout, x, rest), x, is_inference},
      {"drop-cast", kExact, Op(op::kCast, x), x, keeps_dtype},
      {"drop-cast", kExact, Op(op::kCastLike, x, y), x, keeps_dtype},
      {"drop-expand", kMaySucceed, Op(op::kExpand, x, rest), x, keeps_x},
      {"drop-expand", kMaySucceed, Op(op::kTile, x, rest), x, keeps_x},
      {"drop-reshape", kMaySucceed, Op(op::kReshape, x, rest), x, keeps_x},
      {"drop-reshape", kMaySucceed, Op(op::kSqueeze, x, rest), x, keeps_x},
      {"drop-reshape", kMaySucceed, Op(op::kFlatten, x, rest), x, keeps_x},
      {"drop-slice", kMaySucceed, Op(op::kSlice, x, rest), x, runs_forwards},
      {"drop-slice", kMaySucceed, Op(op::kSplit, x, rest), x, keeps_x},
      {"drop-pad", kMaySucceed, Op(op::kPad, x, rest), x, pads_nothing},
      {"drop-zero-state", kMaySucceed, Op(op::kGRU, rest), without_zero_states},
      {"drop-zero-state", kMaySucceed, Op(op::kLSTM, rest), without_zero_states},
      {"drop-zero-state", kMaySucceed, Op(op::kRNN, rest), without_zero_states},
      {"flatten-concat", kMaySucceed, Op(op::kConcat, rest), flattened},
      {"single-operand", kExact, Op(op::kSum, x), x},
      {"single-operand", kExact, Op(op::kMin, x), x},
      {"single-operand", kExact, Op(op::kMax, x), x},
      // -0 + 0 is 0.
      {"add-zero", kAny, Op(op::kAdd, x, y), x, is_unit(0)},
      {"add-zero", kAny, Op(op::kAdd, y, x), x, is_unit(0)},
      {"add-zero", kAny, Op(op::kSub, x, y), x, is_unit(0)},
      {"neutral-operand", kMaySucceed, Op(op::kMul, x, y), x, is_unit(1)},
      {"neutral-operand", kMaySucceed, Op(op::kMul, y, x), x, is_unit(1)},
      {"neutral-operand", kMaySucceed, Op(op::kDiv, x, y), x, is_unit(1)},
      {"neutral-operand", kMaySucceed, Op(op::kPow, x, y), x, is_unit(1)},
      {"neutral-operand", kMaySucceed, Op(op::kAnd, x, y), x, is_unit(1)},
      {"neutral-operand", kMaySucceed, Op(op::kAnd, y, x), x, is_unit(1)},
      {"neutral-operand", kMaySucceed, Op(op::kOr, x, y), x, is_unit(0)},
      {"neutral-operand", kMaySucceed, Op(op::kOr, y, x), x, is_unit(0)},
      {"double-negation", kExact, Op(op::kNot, Op(op::kNot, x)), x},
      {"double-negation", kExact, Op(op::kNeg, Op(op::kNeg, x)), x},
      {"double-relu", kExact, Op(op::kRelu, Op(op::kRelu, x).As(y)), y},
      {"decided-where", kMaySucceed, Op(op::kWhere, z, x, y), x, is_decided(1, x)},
      {"decided-where", kMaySucceed, Op(op::kWhere, z, x, y), y, is_decided(0, y)},
      {"decided-where", kMaySucceed, Op(op::kWhere, z, x, x), x, keeps_x},
  };
}

}  // namespace anfer::optimizer
