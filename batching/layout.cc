#include "batching/layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace anfer::batching {
namespace {

// The order that takes the axis `from` to the place `to`.
Ints MovingOrder(size_t rank, size_t from, size_t to) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + static_cast<ptrdiff_t>(from));
  order.insert(order.begin() + static_cast<ptrdiff_t>(to), static_cast<int64_t>(from));
  return order;
}

}  // namespace

Batched Batched::Of(Kind kind, const Type& type) {
  Batched value{.kind = kind, .dtype = type.dtype, .is_scalar = type.kind == Type::Kind::kScalar};
  if (!type.shape || (type.kind != Type::Kind::kTensor && !value.is_scalar)) return value;
  value.shape.emplace();
  for (const Size& size : *type.shape)
    value.shape->push_back(size.number() ? SymbolicSize(*size.number()) : SymbolicSize());
  return value;
}

Batched Batched::Of(Kind kind, const NodeView& value) {
  Batched typed = Of(kind, value.value().type.value_or(Type()));
  if (typed.shape) typed.shape = value.shape();
  return typed;
}

bool Layouts::HaveOneOrder(const Shape& shape, Layout a, Layout b) {
  if (a.axis > b.axis) std::swap(a, b);
  SymbolicSize between = b.outer;
  for (size_t axis = a.axis; axis < b.axis; ++axis) between = Times(between, shape[axis]);
  return between == a.outer;
}

int Layouts::Cost(const Batched& value, const Layout& layout) {
  if (value.is_shared()) return kCopyCost;
  if (value.layout == layout) return 0;
  return HaveOneOrder(*value.shape, value.layout, layout) ? 1 : kCopyCost;
}

Layout Layouts::Natural(const Shape& shape) {
  return !shape.empty() && shape[0] == 1 ? Layout::Merged(0) : Layout();
}

EmittedSize Layouts::RowSize(const Batched& value, size_t axis) const {
  if (const std::optional<int64_t> number = (*value.shape)[axis].number()) return {number};
  const Layout& layout = value.layout;
  const bool is_shifted = value.has_rows() && !layout.is_merged && axis >= layout.axis;
  const Node size = out_.Dim(value.node, axis + is_shifted);
  const bool has_batch = value.has_rows() && layout.is_merged && axis == layout.axis;
  return {std::nullopt, has_batch ? out_.Onnx("Div", {size, count_}) : size};
}

Node Layouts::Reshaped(Node x, std::vector<EmittedSize> sizes, size_t axis,
                       const EmittedSize& factor) const {
  const auto is_zero = [](const EmittedSize& size) { return size.number == 0; };
  const auto is_open = [](const EmittedSize& size) { return !size.number; };
  const auto open = std::count_if(sizes.begin(), sizes.end(), is_open);
  const bool allows_zero = is_zero(factor) || std::any_of(sizes.begin(), sizes.end(), is_zero) ||
                           (out_.opset() >= 14 && (is_open(factor) || open > 0));
  // Beside a size that may be 0, a -1 has no single meaning.
  EmittedSize own{-1};
  if (allows_zero || open > 0)
    own = {std::nullopt, out_.Onnx("Mul", {count_, out_.Vector(std::vector{factor})})};
  // Without the attribute, only a -1 can stand for a size of 0.
  if (!allows_zero && open == 1 && !is_open(factor))
    *std::find_if(sizes.begin(), sizes.end(), is_open) = {-1};
  sizes.insert(sizes.begin() + static_cast<ptrdiff_t>(axis), own);
  Emitter::Attributes attributes;
  if (allows_zero) attributes["allowzero"] = int64_t{1};
  return out_.Onnx("Reshape", {x, out_.Vector(sizes)}, std::move(attributes));
}

Node Layouts::Reshaped(Node x, const Ints& shape, const Layout& layout) const {
  std::vector<EmittedSize> sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!layout.is_merged || axis != layout.axis) sizes.push_back({shape[axis]});
  }
  return Reshaped(x, std::move(sizes), layout.axis, {layout.is_merged ? shape[layout.axis] : 1});
}

Node Layouts::Repeated(const Batched& shared, const Layout& layout) const {
  std::vector<EmittedSize> times(shared.rank() + !layout.is_merged, {1});
  times[layout.axis] = {std::nullopt, count_};
  const Node x = layout.is_merged
                     ? shared.node
                     : out_.WithAxes("Unsqueeze", shared.node, {static_cast<int64_t>(layout.axis)});
  const bool stretches = !layout.is_merged || (*shared.shape)[layout.axis] == 1;
  return out_.Onnx(stretches && out_.opset() >= 8 ? "Expand" : "Tile", {x, out_.Vector(times)});
}

// Merges the batch's own axis into the next, or takes it out of that.
Node Layouts::Regrouped(const Batched& value, const Layout& layout) const {
  const size_t axis = layout.axis;
  if ((*value.shape)[axis] == 1)
    return out_.WithAxes(layout.is_merged ? "Squeeze" : "Unsqueeze", value.node,
                         {static_cast<int64_t>(axis) + 1});
  std::vector<EmittedSize> sizes;
  for (size_t each = 0; each < value.rank(); ++each) sizes.push_back(RowSize(value, each));
  const EmittedSize whole = sizes[axis];
  Node x = value.node;
  if (const int64_t outer = std::max(layout.outer, value.layout.outer); outer > 1) {
    std::vector<EmittedSize> split = sizes;
    if (whole.number) {
      split[axis] = {*whole.number / outer};
    } else {
      split[axis].node = out_.Onnx("Div", {whole.node, out_.Vector(Ints{outer})});
    }
    split.insert(split.begin() + static_cast<ptrdiff_t>(axis), {outer});
    x = Reshaped(x, std::move(split), axis + value.layout.is_merged, {1});
    x = out_.Transpose(x, MovingOrder(value.rank() + 2, axis, axis + 1));
  }
  if (layout.is_merged) sizes.erase(sizes.begin() + static_cast<ptrdiff_t>(axis));
  return Reshaped(x, std::move(sizes), axis, layout.is_merged ? whole : EmittedSize{1});
}

Batched Layouts::To(const Batched& value, const Layout& layout) const {
  if (value.has_rows() && value.layout == layout) return value;
  const Layout& from = value.layout;
  const std::optional<Ints> numbers = NumbersOf(*value.shape);
  Batched moved = value;
  moved.kind = Batched::Kind::kRows;
  moved.layout = layout;
  if (value.is_shared()) {
    if (layout.outer > 1) return To(To(value, {layout.axis}), layout);
    moved.node = Repeated(value, layout);
  } else if (from.axis == layout.axis && from.is_merged != layout.is_merged) {
    moved.node = Regrouped(value, layout);
  } else if (numbers && std::count(numbers->begin(), numbers->end(), 0) == 0 &&
             HaveOneOrder(*value.shape, from, layout)) {
    moved.node = Reshaped(value.node, *numbers, layout);
  } else if (from.is_merged || layout.is_merged) {
    return To(To(value, {from.is_merged ? from.axis : layout.axis}), layout);
  } else {
    moved.node = out_.Transpose(value.node, MovingOrder(value.rank() + 1, from.axis, layout.axis));
  }
  return moved;
}

Batched Layouts::Item(const Batched& tuple, size_t at) const {
  Batched item = tuple.items[at];
  if (tuple.is_packed) item.node = out_.Item(tuple.node, at);
  return item;
}

}  // namespace anfer::batching
