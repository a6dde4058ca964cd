#include "analysis/rules/tensor.h"

#include <algorithm>

namespace anfer::analysis {

Size Tensor::count() const {
  if (has_rank) return Product(shape);
  return same_count_as != nullptr ? same_count_as->count() : unranked_count;
}

std::optional<int64_t> Tensor::TrackedCount() const {
  if (!has_rank || (!shape.empty() && !shape[0].number())) return std::nullopt;
  const bool holds_integers = is_integral();
  if (!holds_integers && !ir::IsFloat(dtype)) return std::nullopt;
  const int64_t limit = holds_integers ? kMaxTrackedIntegers : kMaxTrackedReals;
  int64_t total = 1;
  for (const Size dim : shape) {
    const int64_t length = dim.number().value_or(-1);
    if (length < 0 || length > limit || (total *= length) > limit) return std::nullopt;
  }
  return total;
}

Size Tensor::Element(int64_t index) const {
  if (index >= 0 && index < std::ssize(elements)) return elements[index];
  return extent.is_uniform() ? extent.lowest : Size();
}

Real Tensor::RealAt(int64_t index) const {
  return index >= 0 && index < std::ssize(reals) ? reals[index] : Real{};
}

Extent Tensor::FindExtent() const {
  // The minimum of many formulas is costly and decides nothing.
  constexpr int kMaxFormulas = 2;
  if (elements.empty() || extent.lowest.known() || extent.highest.known()) return extent;
  Extent found = Extent::Uniform(elements[0]);
  int formulas = 0;
  for (const Size element : elements) {
    if (element.SameAs(found.lowest)) continue;
    // A range such as p, p + 1, p + 2 needs no proofs.
    const bool is_plain = element.number() || (element - found.lowest).number();
    if (!is_plain && ++formulas > kMaxFormulas) return {};
    found.lowest = Min(found.lowest, element);
    found.highest = Max(found.highest, element);
  }
  return found;
}

void Tensor::Append(const Tensor& source, int64_t index) {
  if (is_integral()) {
    elements.push_back(source.Element(index));
  } else {
    reals.push_back(source.RealAt(index));
  }
}

void Tensor::CopyContents(const Tensor& source) {
  elements = source.elements;
  reals = source.reals;
  extent = source.extent;
  same_count_as = &source;
}

void ForEachPosition(const Tensor& tensor, absl::FunctionRef<void(Position)> visit) {
  int64_t left = tensor.TrackedCount().value_or(0);
  if (left == 0) return;
  for (Integers position(tensor.shape.size()); left > 0; --left) {
    visit(position);
    for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
      if (!tensor.shape[axis].Is(++position[axis])) break;
      position[axis] = 0;
    }
  }
}

int64_t IndexOf(const Tensor& tensor, Position position) {
  if (!tensor.TrackedCount() || tensor.shape.size() > position.size()) return -1;
  position = position.last(tensor.shape.size());
  int64_t index = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t length = *tensor.shape[axis].number();
    if (position[axis] < 0) return -1;
    if (length == 1) continue;
    if (position[axis] >= length) return -1;
    index = index * length + position[axis];
  }
  return index;
}

void Rearrange(const Tensor& source, Tensor& result, absl::FunctionRef<void(Integers&)> move) {
  if (!source.has_contents()) return;
  Integers moved;
  ForEachPosition(result, [&](Position position) {
    moved.assign(position.begin(), position.end());
    move(moved);
    result.Append(source, IndexOf(source, moved));
  });
}

Shape Part(const Shape& shape, int from, int to) {
  return {shape.begin() + from, shape.begin() + std::max(from, to)};
}

Shape Joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace anfer::analysis
