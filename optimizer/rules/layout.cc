#include <algorithm>
#include <cmath>
#include <numeric>

#include "optimizer/rules/rule_sets.h"

namespace anfer::optimizer {
namespace {

using ir::DType;
using ir::NodeId;

constexpr int kFirstWithShapeOperand = 5;
constexpr int kFirstWithSliceOperands = 10;
constexpr int kFirstWithAxesOperand = 13;
constexpr int kFirstWithAllowZero = 14;

// Empty if the rank is not known.
Ints PermutationOf(const Editor& editor, NodeId transpose) {
  Ints reversed(std::max(editor.RankOf(transpose), 0));
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Ints order = editor.Attribute(transpose, "perm", reversed);
  return std::is_permutation(order.begin(), order.end(), reversed.begin(), reversed.end()) ? order
                                                                                           : Ints();
}

// Whether the node gives its first operand's elements in their order.
bool OnlyReshapes(const Editor& editor, NodeId node) {
  const ir::OpId id = editor.OperatorOf(node);
  if (id == op::kReshape || id == op::kSqueeze || id == op::kUnsqueeze || id == op::kFlatten)
    return true;
  const std::optional<Dims> source = id == op::kUnknown || !editor.Operand(node, 0).valid()
                                         ? std::nullopt
                                         : editor.ShapeOf(editor.Operand(node, 0));
  const std::optional<Dims> result = editor.ShapeOf(node);
  if (!source || !result) return false;
  const auto is_one = [&](SizeId size) { return editor.NumberOf(size) == 1; };
  if (id == op::kExpand) {
    return result->size() >= source->size() &&
           editor.AreEqual(result->last(source->size()), *source) &&
           std::all_of(result->begin(), result->end() - std::ssize(*source), is_one);
  }
  if (id != op::kTranspose) return false;
  const auto* given = std::get_if<Ints>(editor.PrimitiveOf(node).Find("perm"));
  if (given != nullptr && !std::is_sorted(given->begin(), given->end()) &&
      std::none_of(source->begin(), source->end(), is_one) && !source->empty()) {
    return false;
  }
  Ints order = PermutationOf(editor, node);
  if (order.size() != source->size()) return false;
  std::erase_if(order, [&](int64_t axis) { return is_one((*source)[axis]); });
  return std::is_sorted(order.begin(), order.end());
}

// Where `longer` has the 1s that `shorter` lacks, if that is all that differs.
std::optional<Ints> ExtraAxes(const Editor& editor, Dims longer, Dims shorter) {
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (!shorter.empty() && editor.AreEqual(longer.subspan(axis, 1), shorter.first(1))) {
      shorter = shorter.subspan(1);
    } else if (editor.NumberOf(longer[axis]) == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return shorter.empty() ? std::optional(axes) : std::nullopt;
}

// A constant that takes `source` to `result` for every size: 0 copies an axis, and -1 stands only
// beside sizes that cannot be 0.
std::optional<Ints> ConstantTarget(const Editor& editor, Dims source, Dims result) {
  Ints target;
  bool may_be_empty = false;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const int64_t number = editor.NumberOf(result[axis]).value_or(0);
    const bool is_copy =
        axis < source.size() && editor.AreEqual(source.subspan(axis, 1), result.subspan(axis, 1));
    target.push_back(number > 0 ? number : is_copy ? 0 : -1);
    may_be_empty |= target.back() == 0 && editor.algebra().Bounds(result[axis]).lower < 1;
  }
  const auto inferred = std::count(target.begin(), target.end(), -1);
  if (inferred > 1 || (inferred == 1 && may_be_empty)) return std::nullopt;
  return target;
}

NodeId WithAxes(Editor& editor, ir::OpId id, NodeId operand, const Ints& axes) {
  if (editor.opset() >= kFirstWithAxesOperand) return editor.Op(id, {operand, editor.Vector(axes)});
  return editor.Op(id, {operand}, {{"axes", axes}});
}

// The root's value from `source` in at most one node that needs no computed size.
NodeId ReshapedFrom(Editor& editor, NodeId source) {
  const std::optional<Dims> to = editor.ShapeOf(editor.root());
  const std::optional<Dims> from = editor.ShapeOf(source);
  if (!to || editor.opset() < kFirstWithShapeOperand) return {};
  if (from && editor.AreEqual(*from, *to)) return source;
  if (const std::optional<Ints> target = ConstantTarget(editor, from.value_or(Dims()), *to)) {
    return editor.Op(op::kReshape, {source, editor.Vector(*target)});
  }
  if (!from) return {};
  if (const std::optional<Ints> axes = ExtraAxes(editor, *to, *from))
    return WithAxes(editor, op::kUnsqueeze, source, *axes);
  if (const std::optional<Ints> axes = ExtraAxes(editor, *from, *to))
    return WithAxes(editor, op::kSqueeze, source, *axes);
  for (size_t axis = 0; axis <= from->size() && to->size() == 2; ++axis) {
    const auto product = [&](Dims dims) {
      return std::accumulate(dims.begin(), dims.end(), analysis::SmallSize(1),
                             [&](SizeId a, SizeId b) { return editor.algebra().Mul(a, b); });
    };
    const std::array halves = {product(from->first(axis)), product(from->subspan(axis))};
    constexpr int kFirstWithAnyFlatten = 9;
    if (editor.AreEqual(halves, *to) && editor.opset() >= kFirstWithAnyFlatten) {
      return editor.Op(op::kFlatten, {source}, {{"axis", static_cast<int64_t>(axis)}});
    }
  }
  return {};
}

// Reshape(y, target)  =>  Reshape(source, target), if no 0 in the target could copy another axis.
NodeId WithSameTarget(Editor& editor, NodeId source) {
  const NodeId root = editor.root();
  const NodeId target = editor.Operand(root, 1);
  if (editor.OperatorOf(root) != op::kReshape || !target.valid()) return {};
  const Dims elements = editor.TypeOf(target).elements;
  const auto is_not_zero = [&](SizeId size) {
    return editor.algebra().IsEqual(size, analysis::SmallSize(0)) == analysis::Truth::kNo;
  };
  if (editor.Attribute<int64_t>(root, "allowzero", 0) != 0 ||
      (!elements.empty() && std::all_of(elements.begin(), elements.end(), is_not_zero))) {
    return editor.Redo(root, {source, target});
  }
  const std::optional<Dims> shape = editor.ShapeOf(root);
  if (editor.opset() < kFirstWithAllowZero || !shape || !editor.AreEqual(elements, *shape))
    return {};
  return editor.Op(op::kReshape, {source, target}, {{"allowzero", int64_t{1}}});
}

NodeId MergedReshapes(Editor& editor) {
  const NodeId root = editor.root();
  if (!OnlyReshapes(editor, root)) return {};
  const NodeId operand = editor.Operand(root, 0);
  if (editor.AreAlike(root, operand) && editor.OperatorOf(root) != op::kReshape) return operand;
  if (OnlyReshapes(editor, operand)) {
    const NodeId source = editor.Operand(operand, 0);
    if (const NodeId merged = ReshapedFrom(editor, source); merged.valid()) return merged;
    if (const NodeId merged = WithSameTarget(editor, source); merged.valid()) return merged;
  }
  const NodeId sizes = editor.Operand(root, 1);
  return sizes.valid() && editor.TensorOf(sizes) == nullptr ? ReshapedFrom(editor, operand)
                                                            : NodeId{};
}

NodeId MergedTransposes(Editor& editor, NodeId inner, NodeId source) {
  const Ints first = PermutationOf(editor, inner);
  Ints order = PermutationOf(editor, editor.root());
  if (first.empty() || first.size() != order.size()) return {};
  for (int64_t& axis : order) axis = first[axis];
  if (std::is_sorted(order.begin(), order.end())) return source;
  return editor.Op(op::kTranspose, {source}, {{"perm", order}});
}

// Reshape(Transpose(Reshape(x)))  =>  Reshape(Transpose(x)), if the first only merges axes.
NodeId TransposedUnmerged(Editor& editor, NodeId transpose, NodeId source) {
  const NodeId merged = editor.Operand(transpose, 0);
  const std::optional<Dims> fine = editor.ShapeOf(source);
  const std::optional<Dims> coarse = editor.ShapeOf(merged);
  if (!fine || !coarse || !editor.IsSingleUse(transpose) || !editor.IsSingleUse(merged)) return {};
  std::vector<Ints> groups;
  int64_t next = 0;
  for (const SizeId size : *coarse) {
    Ints& group = groups.emplace_back();
    for (SizeId product = analysis::SmallSize(1); group.empty() || product != size; ++next) {
      if (next == std::ssize(*fine) || !size.valid()) return {};
      product = editor.algebra().Mul(product, (*fine)[next]);
      group.push_back(next);
    }
  }
  Ints order;
  for (const int64_t axis : PermutationOf(editor, transpose))
    order.insert(order.end(), groups[axis].begin(), groups[axis].end());
  if (order.size() != fine->size()) return {};
  const NodeId moved = editor.Op(op::kTranspose, {source}, {{"perm", order}});
  const NodeId reshaped = ReshapedFrom(editor, moved);
  return reshaped.valid() ? reshaped : WithSameTarget(editor, moved);
}

// Whether the middle type holds every value of the source, so that casting through it changes none.
bool HoldsAll(DType middle, DType source) {
  const auto digits = [](DType dtype) {
    return dtype == DType::kFloat64    ? 53
           : dtype == DType::kFloat32  ? 24
           : dtype == DType::kFloat16  ? 11
           : dtype == DType::kBFloat16 ? 8
                                       : 0;
  };
  const bool is_plain_integer = ir::IsInteger(middle) && ir::BitWidth(middle) >= 8;
  if (source == DType::kBool) return is_plain_integer || digits(middle) > 0;
  if (digits(source) > 0)
    return digits(middle) > digits(source) && ir::BitWidth(middle) > ir::BitWidth(source);
  // An integer that passes through a float would saturate, not wrap, in a narrower one.
  return ir::IsInteger(source) && source != DType::kUInt64 && is_plain_integer &&
         ir::LimitsOf(middle).lowest <= ir::LimitsOf(source).lowest &&
         ir::LimitsOf(middle).highest >= ir::LimitsOf(source).highest;
}

struct Cut {
  Ints starts;
  Ints ends;
  Ints axes;
  Ints steps;
};

std::optional<Cut> CutOf(const Editor& editor, NodeId slice) {
  const std::optional<Ints> starts = editor.IntsOf(editor.Operand(slice, 1));
  const std::optional<Ints> ends = editor.IntsOf(editor.Operand(slice, 2));
  const int rank = editor.RankOf(slice);
  if (!starts || !ends || rank < 1 || editor.opset() < kFirstWithSliceOperands) return std::nullopt;
  Ints leading(starts->size());
  std::iota(leading.begin(), leading.end(), 0);
  std::optional<Ints> axes =
      editor.Operand(slice, 3).valid() ? editor.IntsOf(editor.Operand(slice, 3)) : leading;
  const std::optional<Ints> steps = editor.Operand(slice, 4).valid()
                                        ? editor.IntsOf(editor.Operand(slice, 4))
                                        : Ints(starts->size(), 1);
  if (!axes || !steps) return std::nullopt;
  for (int64_t& axis : *axes) axis = (axis + rank) % rank;
  return Cut{*starts, *ends, *axes, *steps};
}

NodeId MergedSlices(Editor& editor, NodeId inner) {
  std::optional<Cut> all = CutOf(editor, inner);
  const std::optional<Cut> more = CutOf(editor, editor.root());
  if (!all || !more ||
      std::find_first_of(all->axes.begin(), all->axes.end(), more->axes.begin(),
                         more->axes.end()) != all->axes.end()) {
    return {};
  }
  std::vector<NodeId> operands = {editor.Operand(inner, 0)};
  for (Ints Cut::*list : {&Cut::starts, &Cut::ends, &Cut::axes, &Cut::steps}) {
    Ints& merged = (*all).*list;
    merged.insert(merged.end(), ((*more).*list).begin(), ((*more).*list).end());
    operands.push_back(editor.Vector(merged));
  }
  return editor.Redo(editor.root(), operands);
}

// An end that is the axis's own length needs no computing.
NodeId WithOpenEnds(Editor& editor, NodeId source, NodeId ends) {
  const NodeId root = editor.root();
  const std::optional<Dims> shape = editor.ShapeOf(source);
  const std::optional<Ints> axes = editor.IntsOf(editor.Operand(root, 3));
  const Dims elements = editor.TypeOf(ends).elements;
  if (!shape || !axes || axes->size() != elements.size() || editor.TensorOf(ends) != nullptr ||
      editor.TypeOf(ends).dtype != DType::kInt64 ||
      (editor.Operand(root, 4).valid() && !(editor.FillOf(editor.Operand(root, 4)) > 0))) {
    return {};
  }
  Ints numbers;
  for (size_t at = 0; at < elements.size(); ++at) {
    const SizeId length = (*shape)[((*axes)[at] + std::ssize(*shape)) % std::ssize(*shape)];
    const std::optional<int64_t> from_end =
        editor.NumberOf(editor.algebra().Sub(elements[at], length));
    const std::optional<int64_t> number = editor.NumberOf(elements[at]);
    if (number) {
      numbers.push_back(*number);
    } else if (from_end && (*from_end >= 0 || editor.algebra().Bounds(elements[at]).lower >= 0)) {
      numbers.push_back(*from_end >= 0 ? INT64_MAX : *from_end);
    } else {
      return {};
    }
  }
  return editor.Redo(root, {source, editor.Operand(root, 1), editor.Vector(numbers),
                            editor.Operand(root, 3), editor.Operand(root, 4)});
}

// Expand(x, sizes)  =>  Expand(x, constant), with 1 where x has the size already.
NodeId WithConstantSizes(Editor& editor, NodeId source, NodeId sizes) {
  const std::optional<Dims> from = editor.ShapeOf(source);
  const std::optional<Dims> to = editor.ShapeOf(editor.root());
  if (!from || !to || editor.TensorOf(sizes) != nullptr || from->size() > to->size()) return {};
  Ints numbers;
  for (size_t back = to->size(); back > 0; --back) {
    const bool is_there =
        back <= from->size() && editor.AreEqual(from->last(back).first(1), to->last(back).first(1));
    const std::optional<int64_t> number = is_there ? 1 : editor.NumberOf(to->last(back)[0]);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return editor.Redo(editor.root(), {source, editor.Vector(numbers)});
}

}  // namespace

std::vector<Rule> LayoutRules() {
  using enum Licence;
  const Pattern x = One(0);
  const Pattern inner = One(1);
  const Pattern y = One(2);
  const Pattern z = One(3);
  const Pattern rest = Many(4);
  const Pattern more = Many(5);
  const auto is_lossless = [=](E editor, M m) {
    const DType result = editor.TypeOf(editor.root()).dtype;
    return result != DType::kString && ir::BitWidth(result) >= 8 &&
           HoldsAll(editor.TypeOf(m[inner]).dtype, editor.TypeOf(m[x]).dtype);
  };
  const auto as_cast = [=](E editor, M m) -> NodeId {
    const DType dtype = editor.TypeOf(m[y]).dtype;
    if (dtype == DType::kUnknown) return {};
    return editor.Op(op::kCast, {m[x]},
                     editor.AttributesWith(editor.root(), {"to", static_cast<int64_t>(dtype)}));
  };

  std::vector<Rule> rules = {
      {"merge-transposes", kExact, Op(op::kTranspose, Op(op::kTranspose, x).As(inner)),
       [=](E editor, M m) { return MergedTransposes(editor, m[inner], m[x]); }},
      {"merge-casts", kExact, Op(op::kCast, Op(op::kCast, x).As(inner)),
       [=](E editor, M m) { return editor.Redo(editor.root(), {m[x]}); }, is_lossless},
      {"resolve-cast-like", kExact, Op(op::kCastLike, x, y), as_cast},
      {"merge-slices", kMaySucceed, Op(op::kSlice, Op(op::kSlice, more).As(inner), rest),
       [=](E editor, M m) { return MergedSlices(editor, m[inner]); }},
      {"constant-slice-end", kMaySucceed, Op(op::kSlice, x, y, z, rest),
       [=](E editor, M m) { return WithOpenEnds(editor, m[x], m[z]); }},
      {"constant-expand", kMaySucceed, Op(op::kExpand, x, y),
       [=](E editor, M m) { return WithConstantSizes(editor, m[x], m[y]); }},
      {"transpose-unmerged", kMaySucceed,
       Op(op::kReshape, Op(op::kTranspose, Op(op::kReshape, x, y)).As(inner), z),
       [=](E editor, M m) { return TransposedUnmerged(editor, m[inner], m[x]); }},
  };
  for (const ir::OpId id :
       {op::kReshape, op::kSqueeze, op::kUnsqueeze, op::kFlatten, op::kTranspose, op::kExpand}) {
    rules.push_back({"merge-reshapes", kMaySucceed, Op(id, x, rest),
                     [](E editor, M) { return MergedReshapes(editor); }});
  }
  return rules;
}

}  // namespace anfer::optimizer
