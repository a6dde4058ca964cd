#include <algorithm>
#include <cmath>

#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::DType;
using ir::NodeId;

constexpr int kFirstWithBroadcasting = 8;
// Each stretched operand costs a copy of the whole node.
constexpr size_t kMaxUnstretchedOperands = 8;

bool IsWideFloat(DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kFloat64; }

// What the operand is stretched from, if broadcasting could do that stretching itself.
NodeId Unstretched(Editor& editor, NodeId operand) {
  // Most operands are told apart by their operator and rank, which costs less than OperatorOf.
  const ir::Primitive* primitive = editor.module().AppliedPrimitive(operand);
  if (primitive == nullptr) return {};
  const bool may_add_axes = (primitive->id == op::kUnsqueeze || primitive->id == op::kReshape) &&
                            editor.RankOf(operand) > 0 &&
                            editor.NumberOf(editor.TypeOf(operand).dims[0]) == 1;
  if (!may_add_axes && primitive->id != op::kExpand && primitive->id != op::kConstantOfShape)
    return {};
  const ir::OpId id = editor.OperatorOf(operand);
  if (id == op::kExpand) return editor.Operand(operand, 0);
  if (id == op::kConstantOfShape) {
    const auto* value = std::get_if<ir::TensorLiteral>(editor.PrimitiveOf(operand).Find("value"));
    return value != nullptr ? editor.Constant({value->dtype, {}, value->bytes})
                            : editor.Filled(DType::kFloat32, {}, 0);
  }
  if (id != op::kUnsqueeze && id != op::kReshape) return {};
  const std::optional<Dims> from = editor.ShapeOf(editor.Operand(operand, 0));
  const std::optional<Dims> to = editor.ShapeOf(operand);
  const bool adds_leading_ones =
      from && to && from->size() < to->size() && editor.AreEqual(to->last(from->size()), *from) &&
      std::all_of(to->begin(), to->end() - std::ssize(*from),
                  [&](SizeId size) { return editor.NumberOf(size) == 1; });
  return adds_leading_ones ? editor.Operand(operand, 0) : NodeId{};
}

// op(Expand(x, Shape(y)), y)  =>  op(x, y), though no size is known.
NodeId WithoutStretchingToPartner(Editor& editor, std::span<const NodeId> operands) {
  for (size_t at = 0; at < operands.size(); ++at) {
    if (!editor.module().Applies(operands[at], op::kExpand) ||
        editor.OperatorOf(operands[at]) != op::kExpand) {
      continue;
    }
    const NodeId sizes = editor.Operand(operands[at], 1);
    if (!sizes.valid() || editor.OperatorOf(sizes) != op::kShape ||
        editor.Attribute<int64_t>(sizes, "start", 0) != 0 ||
        editor.PrimitiveOf(sizes).Find("end") != nullptr ||
        std::find(operands.begin(), operands.end(), editor.Operand(sizes, 0)) == operands.end()) {
      continue;
    }
    std::vector<NodeId> plain(operands.begin(), operands.end());
    plain[at] = editor.Operand(operands[at], 0);
    return editor.Redo(editor.root(), plain);
  }
  return {};
}

// op(Expand(x, _), y)  =>  op(x, y), if the result provably keeps its shape.
NodeId WithoutStretching(Editor& editor, std::span<const NodeId> operands) {
  const NodeId root = editor.root();
  const std::optional<Dims> shape = editor.ShapeOf(root);
  for (size_t at = 0; at < operands.size() && shape; ++at) {
    const NodeId source = Unstretched(editor, operands[at]);
    if (!source.valid()) continue;
    std::vector<NodeId> tried(operands.begin(), operands.end());
    tried[at] = source;
    // MatMul broadcasts only its leading axes.
    if (editor.OperatorOf(root) == op::kMatMul &&
        (editor.RankOf(tried[at]) < 2 || editor.RankOf(operands[at]) < 2 ||
         !editor.AreEqual(editor.TypeOf(tried[at]).dims.last(2),
                          editor.TypeOf(operands[at]).dims.last(2)))) {
      continue;
    }
    const analysis::AbstractValue& result = editor.values()[editor.Infer(root, tried)];
    if (result.has_rank && editor.AreEqual(result.dims, *shape)) return editor.Redo(root, tried);
  }
  return {};
}

// op(Expand(x, sizes), constant)  =>  Expand(op(x, constant), sizes): the same count of nodes on
// fewer elements, and the Expand may then meet an operator that broadcasts.
NodeId BeforeStretching(Editor& editor, std::span<const NodeId> operands) {
  const NodeId root = editor.root();
  const auto is_single = [&](NodeId node) {
    return editor.TensorOf(node) != nullptr && editor.TensorOf(node)->ElementCount() == 1;
  };
  const auto stretched = std::find_if_not(operands.begin(), operands.end(), is_single);
  if (stretched == operands.end() || !std::all_of(stretched + 1, operands.end(), is_single) ||
      !editor.IsSingleUse(*stretched)) {
    return {};
  }
  const ir::OpId id = editor.OperatorOf(*stretched);
  if (id != op::kExpand && id != op::kConstantOfShape) return {};
  std::vector<NodeId> small(operands.begin(), operands.end());
  small[stretched - operands.begin()] = Unstretched(editor, *stretched);
  return editor.Op(op::kExpand, {editor.Redo(root, small),
                                 editor.Operand(*stretched, id == op::kExpand ? 1 : 0)});
}

// (x * a) * b  =>  x * (a * b), for two ordinary numbers. Both must grow x, or both shrink it, so
// that the same values overflow and underflow.
NodeId WithOneFactor(Editor& editor, NodeId x, NodeId inner, NodeId a, NodeId b) {
  constexpr double kOrdinary = 1e6;
  const DType dtype = editor.TypeOf(x).dtype;
  const auto factor = [&](NodeId step, NodeId number) {
    const double value = editor.TensorOf(number) != nullptr ? editor.FillOf(number).value_or(0) : 0;
    const bool is_ordinary = std::fabs(value) < kOrdinary && std::fabs(value) > 1 / kOrdinary;
    return !is_ordinary ? 0 : editor.OperatorOf(step) == op::kDiv ? 1 / value : value;
  };
  const double first = factor(inner, a);
  const double second = factor(editor.root(), b);
  const double product = first * second;
  const bool is_one_way = (std::fabs(first) - 1) * (std::fabs(second) - 1) >= 0;
  if (product == 0 || !is_one_way || !IsWideFloat(dtype) || !editor.IsSingleUse(inner) ||
      !editor.AreAlike(x, editor.root()))
    return {};
  return editor.Op(op::kMul, {x, editor.Filled(dtype, {}, product)});
}

}  // namespace

std::vector<Rule> ArithmeticRules() {
  using enum Licence;
  const Pattern x = One(0);
  const Pattern y = One(1);
  const Pattern a = One(2);
  const Pattern b = One(3);
  const Pattern inner = One(4);
  const Pattern all = Many(5);
  const auto frees_inner = [=](E editor, M m) { return editor.IsSingleUse(m[inner]); };
  const auto divide = [=](E editor, M m) { return editor.Op(op::kDiv, {m[x], m[y]}); };
  // The reciprocal of a root neither overflows nor underflows; that of another number may.
  const auto inverts_root = [=](E editor, M m) {
    return frees_inner(editor, m) && editor.OperatorOf(m[y]) == op::kSqrt;
  };
  const auto is_reciprocal = [=](E editor, M m) {
    return inverts_root(editor, m) && editor.FillOf(m[a]) == 1 && editor.AreAlike(m[inner], m[y]);
  };
  const auto has_few_operands = [=](E, M m) {
    return m.All(all).size() <= kMaxUnstretchedOperands;
  };
  const auto one_factor = [=](E editor, M m) {
    return WithOneFactor(editor, m[x], m[inner], m[a], m[b]);
  };
  const auto subtract = [=](E editor, M m) { return editor.Op(op::kSub, {m[x], m[y]}); };
  const auto swap_choices = [=](E editor, M m) {
    return editor.Redo(editor.root(), {m[a], m[y], m[x]});
  };
  const auto unstretched = [=](E editor, M m) { return WithoutStretching(editor, m.All(all)); };
  const auto unstretched_to_partner = [=](E editor, M m) {
    return WithoutStretchingToPartner(editor, m.All(all));
  };
  const auto stretched_last = [=](E editor, M m) { return BeforeStretching(editor, m.All(all)); };
  // Not every runtime expands every dtype.
  const auto is_expandable = [](E editor, M) {
    const DType dtype = editor.TypeOf(editor.root()).dtype;
    return IsWideFloat(dtype) || dtype == DType::kBool || dtype == DType::kInt64 ||
           dtype == DType::kInt32;
  };

  std::vector<Rule> rules = {
      {"divide-by-root", kRounding, Op(op::kMul, x, Op(op::kReciprocal, y).As(inner)), divide,
       inverts_root},
      {"divide-by-root", kRounding, Op(op::kMul, x, Op(op::kDiv, a, y).As(inner)), divide,
       is_reciprocal},
      {"subtract-negated", kExact, Op(op::kAdd, x, Op(op::kNeg, y).As(inner)), subtract,
       frees_inner},
      {"swap-where", kExact, Op(op::kWhere, Op(op::kNot, a), x, y), swap_choices},
      {"merge-factors", kRounding, Op(op::kMul, Op(op::kMul, x, a).As(inner), b), one_factor},
      {"merge-factors", kRounding, Op(op::kMul, Op(op::kMul, a, x).As(inner), b), one_factor},
      {"merge-factors", kRounding, Op(op::kMul, Op(op::kDiv, x, a).As(inner), b), one_factor},
      {"merge-factors", kRounding, Op(op::kDiv, Op(op::kMul, x, a).As(inner), b), one_factor},
      {"merge-factors", kRounding, Op(op::kDiv, Op(op::kDiv, x, a).As(inner), b), one_factor},
  };
  for (const ir::OpId id : {op::kAdd, op::kSub, op::kMul, op::kDiv, op::kPow, op::kAnd, op::kOr,
                            op::kXor, op::kEqual, op::kLess, op::kLessOrEqual, op::kGreater,
                            op::kGreaterOrEqual, op::kMin, op::kMax, op::kWhere, op::kMatMul}) {
    rules.push_back({"broadcast-operand", kMaySucceed, Op(id, all), unstretched, has_few_operands});
    if (id == op::kMatMul) continue;
    rules.push_back(
        {"broadcast-operand", kMaySucceed, Op(id, all), unstretched_to_partner, has_few_operands});
  }
  for (const ir::OpId id : {op::kAdd, op::kSub, op::kMul, op::kEqual, op::kLess, op::kGreater,
                            op::kNot, op::kNeg, op::kWhere}) {
    rules.push_back({"expand-last", kMaySucceed, Op(id, all), stretched_last});
  }
  rules.push_back({"expand-last", kMaySucceed, Op(op::kCast, all), stretched_last, is_expandable});
  for (Rule& rule : rules) rule.since = kFirstWithBroadcasting;
  return rules;
}

}  // namespace anfer::optimizer
