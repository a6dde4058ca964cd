#include "analysis/axes/axis_linker.h"

#include <algorithm>
#include <utility>

#include "analysis/domain/value_table.h"
#include "analysis/symbolic/algebra.h"

namespace anfer::analysis {
namespace {

bool ProvablyDivides(Size part, Size whole) { return (whole / part * part).SameAs(whole); }

}  // namespace

AxisLinker::AxisLinker(OpContext& op, ValueId result) : op_(op) {
  const auto open = [](const Tensor& tensor, bool is_result) {
    if (!tensor.has_rank) OpContext::GiveUp();
    std::vector<OpenAxis> axes;
    for (const Size size : tensor.shape) axes.push_back({size, is_result});
    return axes;
  };
  inputs_.resize(op.input_count());
  for (int input = 0; input < op.input_count(); ++input) {
    if (op.Has(input)) inputs_[input] = open(op.In(input), false);
  }
  const AbstractValue& whole = op.values()[result];
  for (const ValueId each :
       whole.kind == ValueKind::kTuple ? whole.children : std::span<const ValueId>(&result, 1))
    outputs_.push_back(open(op.Decode(each), true));
  if (outputs_.empty()) OpContext::GiveUp();
}

AxisLinker::OpenAxis* AxisLinker::At(Tensors& tensors, int tensor, int axis) {
  if (tensor >= std::ssize(tensors)) OpContext::GiveUp();
  const auto rank = static_cast<int>(tensors[tensor].size());
  if (axis < -rank || axis >= rank) OpContext::GiveUp();
  return &tensors[tensor][axis < 0 ? axis + rank : axis];
}

uint32_t AxisLinker::AddFactor(Size size, Role role) {
  factors_.push_back({size.Id(op_.algebra().table()), role});
  return factors_.size() - 1;
}

void AxisLinker::Link(Role role, const Links& axes) {
  const auto result =
      std::find_if(axes.begin(), axes.end(), [](const OpenAxis* axis) { return axis->is_result; });
  if (result != axes.end()) return Link(role, axes, (*result)->rest);
  Size size;
  for (const OpenAxis* axis : axes) size = op_.RequireEqual(size, axis->rest);
  Link(role, axes, size);
}

void AxisLinker::Link(Role role, const Links& axes, Size size) {
  const uint32_t factor = AddFactor(size, role);
  for (OpenAxis* axis : axes) {
    if (size.Is(1) || !axis->rest.Is(1)) axis->major.push_back(factor);
    axis->rest = 1;
  }
}

void AxisLinker::LinkMajor(const Links& axes, Size size, bool is_fixed) {
  if (size.Is(1)) return;
  const uint32_t factor = AddFactor(size, Role::kParallel);
  factors_.back().is_fixed = is_fixed;
  for (OpenAxis* axis : axes) {
    axis->major.push_back(factor);
    axis->rest = axis->rest / size;
  }
}

void AxisLinker::Broadcast(std::span<const int> inputs, int end, int dropped) {
  for (int axis = 0; axis < end; ++axis) {
    Links links = {Out(axis)};
    for (const int input : inputs) {
      const int own = op_.In(input).rank() - dropped - (end - axis);
      if (own >= 0) links.push_back(In(input, own));
    }
    Link(Role::kParallel, links);
    AllowBroadcast();
  }
}

void AxisLinker::OnlyShapes(int input) {
  if (op_.Has(input)) shape_operands_.push_back(input);
}

// Takes factors off one end of both shapes, for as long as one size divides the other.
void AxisLinker::RegroupFrom(AxisMap::Axis OpenAxis::*end, const Links& from, const Links& to) {
  const auto is_open = [](const OpenAxis* axis) { return !axis->rest.Is(1); };
  auto a = from.begin();
  auto b = to.begin();
  // Each step finishes an axis.
  for (size_t step = 0; step < from.size() + to.size(); ++step) {
    a = std::find_if(a, from.end(), is_open);
    b = std::find_if(b, to.end(), is_open);
    if (a == from.end() || b == to.end()) return;
    OpenAxis* part = *a;
    OpenAxis* whole = *b;
    if (!ProvablyDivides(part->rest, whole->rest)) std::swap(part, whole);
    if (!ProvablyDivides(part->rest, whole->rest)) return;
    const uint32_t factor = AddFactor(part->rest, Role::kParallel);
    (part->*end).push_back(factor);
    (whole->*end).push_back(factor);
    whole->rest = whole->rest / part->rest;
    part->rest = 1;
  }
}

void AxisLinker::Regroup(int input) {
  Links from;
  Links to;
  for (int axis = 0; axis < op_.In(input).rank(); ++axis) from.push_back(In(input, axis));
  for (int axis = 0; axis < result_rank(); ++axis) to.push_back(Out(axis));
  RegroupFrom(&OpenAxis::major, from, to);
  RegroupFrom(&OpenAxis::minor, {from.rbegin(), from.rend()}, {to.rbegin(), to.rend()});
}

AxisMap AxisLinker::Finish() && {
  const auto close = [&](Tensors& tensors) {
    std::vector<AxisMap::Axes> all;
    for (std::vector<OpenAxis>& tensor : tensors) {
      AxisMap::Axes& axes = all.emplace_back();
      for (OpenAxis& open : tensor) {
        AxisMap::Axis& axis = axes.emplace_back(std::move(open.major));
        if (!open.rest.Is(1)) axis.push_back(AddFactor(open.rest, Role::kMixed));
        axis.insert(axis.end(), open.minor.rbegin(), open.minor.rend());
      }
    }
    return all;
  };
  AxisMap map = {.operands = close(inputs_), .results = close(outputs_)};
  map.factors = std::move(factors_);
  map.shape_operands = std::move(shape_operands_);
  map.is_elementwise = is_elementwise_;
  return map;
}

}  // namespace anfer::analysis
