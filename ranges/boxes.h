#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "anfer/axis_map.h"
#include "ranges/interval.h"

namespace anfer::ranges {

using Extents = std::vector<int64_t>;

// An interval for each channel of a tensor: a small array that broadcasts to it, as in NumPy. Along
// an axis it has either the tensor's size or 1. Immutable and cheap to copy.
class Boxes {
 public:
  // Beyond this, one interval stands for all channels.
  static constexpr int64_t kMaxCells = 1 << 14;

  Boxes(Interval all = {}) : hull_(all) {}
  Boxes(Extents extents, std::vector<Interval> cells);
  // The cells along one axis, which is negative.
  static Boxes Along(int axis, std::vector<Interval> cells);

  Interval hull() const { return hull_; }
  bool is_uniform() const { return cells_ == nullptr; }
  // Without leading ones.
  const Extents& extents() const { return extents_; }
  // The axis is negative.
  int64_t extent(int axis) const;
  size_t size() const { return is_uniform() ? 1 : cells_->size(); }
  Interval operator[](size_t cell) const { return is_uniform() ? hull_ : (*cells_)[cell]; }

  // One interval for each of the `count` indices of a negative axis.
  std::vector<Interval> Profile(int axis, int64_t count) const;
  // The part with the indices start, start + step, ... of a negative axis.
  Boxes Take(int axis, int64_t start, int64_t step, int64_t count) const;
  // Combines the cells along the last `count` axes, and drops those.
  Boxes Fold(size_t count, const std::function<Interval(Interval, Interval)>& combine) const;
  // The boxes of a tensor whose axes are `to`, and whose elements come from one whose axes are
  // `from`. Only parallel and reduced factors keep their channels apart.
  Boxes Carry(const AxisMap& map, const AxisMap::Axes& from, const AxisMap::Axes& to) const;

  Boxes Map(const std::function<Interval(Interval)>& function) const;
  // Of two tensors that broadcast against each other.
  static Boxes Zip(const Boxes& a, const Boxes& b,
                   const std::function<Interval(Interval, Interval)>& function);

  friend bool operator==(const Boxes& a, const Boxes& b);

 private:
  Interval hull_;
  Extents extents_;
  std::shared_ptr<const std::vector<Interval>> cells_;
};

// Of two tensors that may have any shapes.
Boxes Join(const Boxes& a, const Boxes& b);

}  // namespace anfer::ranges
