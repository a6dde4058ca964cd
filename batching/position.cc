#include "batching/position.h"

#include <algorithm>

#include "platform/compiler.h"

namespace anfer::batching {

std::optional<FactorPosition> FactorAt(const AxisMap& map, const AxisMap::Axes& axes,
                                       const Position& position, const SymbolicSize& batch) {
  if (position.axis >= axes.size()) return std::nullopt;
  const AxisMap::Axis& axis = axes[position.axis];
  std::optional<SymbolicSize> outer = position.outer;
  for (const uint32_t factor : axis) {
    const SymbolicSize& size = map.factors[factor].size;
    if (axis.size() == 1 || Quotient(size, Times(*outer, batch))) return {{factor, *outer}};
    outer = Quotient(*outer, size);
    if (!outer) break;
  }
  return std::nullopt;
}

std::optional<Position> PositionOf(const AxisMap& map, const AxisMap::Axes& axes,
                                   const FactorPosition& position) {
  std::optional<Position> found;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!HasFactor({axes[axis]}, position.factor)) continue;
    SymbolicSize outer = position.outer;
    for (const uint32_t factor : axes[axis]) {
      if (factor == position.factor) {
        if (found || !IsKnown(outer)) return std::nullopt;
        found = {axis, outer};
      }
      outer = Times(outer, map.factors[factor].size);
    }
  }
  return found;
}

bool HasFactor(const AxisMap::Axes& axes, uint32_t factor) {
  return std::any_of(axes.begin(), axes.end(), [&](const AxisMap::Axis& axis) {
    return std::find(axis.begin(), axis.end(), factor) != axis.end();
  });
}

bool CanHoldRows(const AxisMap::Factor& factor) {
  return factor.role == AxisMap::Role::kParallel && !factor.is_fixed;
}

std::optional<Position> PositionAfterReshape(const std::vector<int64_t>& from,
                                             const Position& position, int64_t batch,
                                             const std::vector<int64_t>& to) {
  if (std::count(from.begin(), from.end(), 0) > 0 || !position.outer.number()) return std::nullopt;
  SymbolicSize before = position.outer;
  for (size_t axis = 0; axis < position.axis; ++axis) before = Times(before, from[axis]);
  for (size_t axis = 0; axis < to.size(); ++axis) {
    // A batch of 1 between two axes goes to the later one.
    const bool is_past = batch == 1 && before == to[axis] && to[axis] > 1 && axis + 1 < to.size();
    if (!is_past && Quotient(to[axis], Times(before, batch))) return {{axis, before}};
    const std::optional<SymbolicSize> rest = Quotient(before, to[axis]);
    if (!rest) break;
    before = *rest;
  }
  return std::nullopt;
}

bool AreKnown(const Shape& sizes) { return std::all_of(sizes.begin(), sizes.end(), IsKnown); }

std::optional<std::vector<int64_t>> NumbersOf(const Shape& sizes) {
  std::vector<int64_t> numbers;
  for (const SymbolicSize& size : sizes) {
    if (!size.number()) return std::nullopt;
    numbers.push_back(*size.number());
  }
  return numbers;
}

std::optional<SymbolicSize> FindName(const SymbolicSize& size, std::string_view name) {
  if (size.number()) return std::nullopt;
  if (size.kind() == SymbolicSize::Kind::kName)
    return size.ToSize().text() == name ? std::optional(size) : std::nullopt;
  for (const SymbolicSize& operand : size.operands()) {
    if (std::optional<SymbolicSize> found = FindName(operand, name)) return found;
  }
  return std::nullopt;
}

SymbolicSize Times(const SymbolicSize& a, const SymbolicSize& b) {
  if (!IsKnown(a) || !IsKnown(b)) return {};
  if (!a.number() || !b.number()) return a * b;
  int64_t product = 0;
  return platform::MultiplyOverflows(*a.number(), *b.number(), &product) ? SymbolicSize() : product;
}

std::optional<SymbolicSize> Quotient(const SymbolicSize& whole, const SymbolicSize& part) {
  if (!IsKnown(whole) || !IsKnown(part) || part.number().value_or(1) <= 0) return std::nullopt;
  if (whole.number() && part.number()) {
    if (*whole.number() % *part.number() != 0) return std::nullopt;
    return *whole.number() / *part.number();
  }
  const SymbolicSize quotient = whole / part;
  return Times(quotient, part) == whole ? std::optional(quotient) : std::nullopt;
}

}  // namespace anfer::batching
