#include <algorithm>
#include <array>

#include "optimizer/simplify/rules.h"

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
  std::vector<NodeId> kept;
  bool has_changed = false;
  for (const NodeId operand : operands) {
    const bool is_empty = editor.RankOf(operand) == rank &&
                          editor.NumberOf(editor.TypeOf(operand).dims[axis_of(root)]) == 0;
    const bool is_nested = editor.OperatorOf(operand) == "Concat" && editor.IsSingleUse(operand) &&
                           axis_of(operand) == axis_of(root) &&
                           editor.module()[operand].arguments().size() <= kMaxNestedOperands;
    has_changed |= is_empty || is_nested;
    if (is_empty) continue;
    const std::span<const NodeId> parts =
        is_nested ? editor.module()[operand].arguments() : std::span(&operand, 1);
    kept.insert(kept.end(), parts.begin(), parts.end());
  }
  return has_changed && !kept.empty() ? editor.Redo(root, kept) : NodeId{};
}

// Looks through a few operators that only move elements.
bool IsAllZeros(const Editor& editor, NodeId node) {
  constexpr int kMaxSteps = 8;
  constexpr std::array<std::string_view, 8> kMovers = {
      "Expand", "Gather", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze"};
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

void AddIdentityRules(Editor& editor, std::vector<Rule>& rules) {
  const Pattern x = One(0);
  const Pattern y = One(1);
  const Pattern z = One(2);
  const Pattern rest = Many(3);
  const auto keeps = [&editor](const Pattern& operand) {
    return [&editor, operand](const Match& match) {
      return editor.AreAlike(editor.root(), match[operand]);
    };
  };
  const auto is_unit = [=, &editor](double unit) {
    return [=, &editor](const Match& match) {
      return editor.FillOf(match[y]) == unit && keeps(x)(match);
    };
  };
  const auto is_decided = [=, &editor](double condition, const Pattern& chosen) {
    return [=, &editor](const Match& match) {
      return editor.FillOf(match[z]) == condition && keeps(chosen)(match);
    };
  };
  const auto runs_forwards = [=, &editor](const Match& match) {
    const NodeId steps = editor.Operand(editor.root(), 4);
    return keeps(x)(match) &&
           (!steps.valid() || AllAre(editor.IntsOf(steps), [](int64_t step) { return step > 0; }));
  };
  const auto pads_nothing = [&editor](const Match&) {
    return AllAre(editor.ListOf(editor.root(), "pads", 1), [](int64_t pad) { return pad == 0; });
  };
  const auto keeps_dtype = [=, &editor](const Match& match) {
    const ir::DType dtype = editor.TypeOf(editor.root()).dtype;
    return dtype != ir::DType::kUnknown && dtype == editor.TypeOf(match[x]).dtype;
  };
  const auto is_inference = [&editor](const Match&) {
    constexpr int kFirstWithoutIsTest = 7;
    const NodeId training = editor.Operand(editor.root(), 2);
    return editor.PrimitiveOf(editor.root()).outputs == 1 &&
           editor.opset() >= kFirstWithoutIsTest &&
           (!training.valid() || editor.FillOf(training) == 0);
  };

  for (const std::string_view name : {"Expand", "Tile", "Reshape", "Squeeze", "Flatten"}) {
    rules.push_back({Op(name, x, rest), x, keeps(x)});
  }
  for (const std::string_view name : {"GRU", "LSTM", "RNN"}) {
    rules.push_back(
        {Op(name, rest), [&editor](const Match&) { return WithoutZeroStates(editor); }});
  }
  rules.insert(
      rules.end(),
      {
          {Op("Identity", x), x},
          {Op("Dropout", x, rest), x, is_inference},
          {Op("Cast", x), x, keeps_dtype},
          {Op("CastLike", x, y), x, keeps_dtype},
          {Op("Slice", x, rest), x, runs_forwards},
          {Op("Pad", x, rest), x, pads_nothing},
          {Op("Split", x, rest), x, keeps(x)},
          {Op("Concat", rest),
           [=, &editor](const Match& match) { return Flattened(editor, match.All(rest)); }},
          {Op("Sum", x), x},
          {Op("Min", x), x},
          {Op("Max", x), x},
          {Op("Add", x, y), x, is_unit(0)},
          {Op("Add", y, x), x, is_unit(0)},
          {Op("Sub", x, y), x, is_unit(0)},
          {Op("Mul", x, y), x, is_unit(1)},
          {Op("Mul", y, x), x, is_unit(1)},
          {Op("Div", x, y), x, is_unit(1)},
          {Op("Pow", x, y), x, is_unit(1)},
          {Op("And", x, y), x, is_unit(1)},
          {Op("And", y, x), x, is_unit(1)},
          {Op("Or", x, y), x, is_unit(0)},
          {Op("Or", y, x), x, is_unit(0)},
          {Op("Not", Op("Not", x)), x},
          {Op("Neg", Op("Neg", x)), x},
          {Op("Relu", Op("Relu", x).As(y)), y},
          {Op("Where", z, x, y), x, is_decided(1, x)},
          {Op("Where", z, x, y), y, is_decided(0, y)},
          {Op("Where", z, x, x), x, keeps(x)},
      });
}

}  // namespace anfer::optimizer
