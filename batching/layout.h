#pragma once

// A value of the source program, as the program for all rows holds it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "batching/emitter.h"

namespace anfer::batching {

// Where a tensor has its rows. The default is a new first axis.
struct Layout {
  static Layout Merged(size_t axis, int64_t outer = 1) { return {axis, true, outer}; }
  friend bool operator==(const Layout&, const Layout&) = default;

  size_t axis = 0;
  // If so, the row's own axis becomes (outer, batch, rest), and otherwise a new axis comes before
  // it.
  bool is_merged = false;
  int64_t outer = 1;
};

struct Batched {
  enum class Kind : uint8_t {
    kShared,    // `node` serves all rows.
    kRows,      // `node` is a tensor with all rows, in `layout`.
    kTuple,     // Of `items`, which are not all shared and none of which is deferred.
    kDeferred,  // Its rows may not fit one tensor, so `origin` is computed where one is needed.
  };

  // Without a node yet.
  static Batched Of(Kind kind, const Type& type);
  static Batched Of(Kind kind, const NodeView& value);
  bool is_shared() const { return kind == Kind::kShared; }
  bool has_rows() const { return kind == Kind::kRows; }
  size_t rank() const { return shape->size(); }

  Kind kind = Kind::kShared;
  Node node = {};
  Layout layout = {};
  // These three describe one row. A value with rows has a shape.
  std::optional<Shape> shape = {};
  DType dtype = DType::kUnknown;
  bool is_scalar = false;
  std::vector<Batched> items = {};
  bool is_packed = false;  // `node` is the tuple, and the items have no nodes of their own.
  std::optional<NodeView> origin = {};
};

// Moves rows from one layout to another.
class Layouts {
 public:
  // Changing the order of the elements costs this much, and changing only the shape 1.
  static constexpr int kCopyCost = 8;

  // `count` is the number of rows, as a vector of one element.
  Layouts(Emitter& out, Node count) : out_(out), count_(count) {}

  Emitter& out() const { return out_; }
  Node count() const { return count_; }

  // A shared value, which must have a shape, is repeated for each row.
  Batched To(const Batched& value, const Layout& layout) const;
  static int Cost(const Batched& value, const Layout& layout);
  // The batch takes the place of a first axis of size 1, or else comes before all axes.
  static Layout Natural(const Shape& shape);

  EmittedSize RowSize(const Batched& value, size_t axis) const;
  // The node with its elements in their order, but as rows of another shape in this layout.
  Node Reshaped(Node x, const Ints& shape, const Layout& layout) const;
  Batched Item(const Batched& tuple, size_t at) const;

 private:
  static bool HaveOneOrder(const Shape& shape, Layout a, Layout b);
  // Lays the batch, times `factor`, before the size at `axis`.
  Node Reshaped(Node x, std::vector<EmittedSize> sizes, size_t axis,
                const EmittedSize& factor) const;
  Node Repeated(const Batched& shared, const Layout& layout) const;
  Node Regrouped(const Batched& value, const Layout& layout) const;

  Emitter& out_;
  Node count_;
};

}  // namespace anfer::batching
