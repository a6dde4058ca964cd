#include "ranges/boxes.h"

#include <utility>

namespace anfer::ranges {
namespace {

// It stops counting past the limit.
int64_t CellCount(const Extents& extents) {
  int64_t count = 1;
  for (const int64_t extent : extents)
    count = std::min(count * std::min(extent, Boxes::kMaxCells + 1), Boxes::kMaxCells + 1);
  return count;
}

// For each index of an array in row-major order, the sum of its coordinates times the strides.
std::vector<size_t> Offsets(const Extents& extents, const Extents& strides) {
  std::vector<size_t> offsets = {0};
  for (size_t axis = extents.size(); axis-- > 0;) {
    const size_t block = offsets.size();
    offsets.resize(block * extents[axis]);
    for (size_t at = block; at < offsets.size(); ++at)
      offsets[at] = offsets[at - block] + strides[axis];
  }
  return offsets;
}

std::vector<size_t> BroadcastOffsets(const Boxes& boxes, const Extents& extents) {
  Extents strides(extents.size());
  int64_t stride = 1;
  for (int axis = -1; - axis <= std::ssize(extents); --axis) {
    strides.end()[axis] = boxes.extent(axis) == 1 ? 0 : stride;
    stride *= boxes.extent(axis);
  }
  return Offsets(extents, strides);
}

// The size of an axis whose factors are all numbers, or else 0.
int64_t StaticExtent(const AxisMap& map, const AxisMap::Axis& axis) {
  Extents sizes;
  for (const uint32_t factor : axis) sizes.push_back(map.factors[factor].size.number().value_or(0));
  return CellCount(sizes);
}

}  // namespace

Boxes::Boxes(Extents extents, std::vector<Interval> cells) {
  Interval hull = kNoNumber;
  for (const Interval& cell : cells) hull = Join(hull, cell);
  hull_ = cells.empty() ? Interval::Point(0) : hull;
  const bool differ = std::ranges::any_of(cells, [&](Interval cell) { return cell != hull; });
  if (!differ || std::ssize(cells) > kMaxCells) return;
  extents.erase(extents.begin(),
                std::find_if(extents.begin(), extents.end(), [](int64_t n) { return n != 1; }));
  extents_ = std::move(extents);
  cells_ = std::make_shared<const std::vector<Interval>>(std::move(cells));
}

Boxes Boxes::Along(int axis, std::vector<Interval> cells) {
  Extents extents(-axis, 1);
  extents[0] = std::ssize(cells);
  return {std::move(extents), std::move(cells)};
}

int64_t Boxes::extent(int axis) const {
  return -axis <= std::ssize(extents_) ? extents_.end()[axis] : 1;
}

std::vector<Interval> Boxes::Profile(int axis, int64_t count) const {
  const bool varies = extent(axis) == count && count > 1;
  std::vector<Interval> profile(count, varies ? kNoNumber : hull_);
  if (!varies) return profile;
  Extents strides(extents_.size());
  strides.end()[axis] = 1;
  size_t cell = 0;
  for (const size_t at : Offsets(extents_, strides))
    profile[at] = Join(profile[at], (*cells_)[cell++]);
  return profile;
}

Boxes Boxes::Take(int axis, int64_t start, int64_t step, int64_t count) const {
  if (extent(axis) == 1) return *this;
  const int64_t inner = CellCount({extents_.end() + axis + 1, extents_.end()});
  std::vector<Interval> cells;
  for (auto row = cells_->begin(); row != cells_->end(); row += inner * extent(axis)) {
    for (int64_t at = 0; at < count; ++at) {
      const auto first = row + (start + at * step) * inner;
      cells.insert(cells.end(), first, first + inner);
    }
  }
  Extents extents = extents_;
  extents.end()[axis] = count;
  return {std::move(extents), std::move(cells)};
}

Boxes Boxes::Fold(size_t count, const std::function<Interval(Interval, Interval)>& combine) const {
  if (is_uniform()) return *this;
  const auto cut = extents_.end() - static_cast<int64_t>(std::min(count, extents_.size()));
  const size_t run = CellCount({cut, extents_.end()});
  std::vector<Interval> cells;
  for (size_t at = 0; at < size(); ++at) {
    if (at % run == 0) {
      cells.push_back((*cells_)[at]);
    } else {
      cells.back() = combine(cells.back(), (*cells_)[at]);
    }
  }
  return {{extents_.begin(), cut}, std::move(cells)};
}

Boxes Boxes::Carry(const AxisMap& map, const AxisMap::Axes& from, const AxisMap::Axes& to) const {
  if (is_uniform() || extents_.size() > from.size()) return hull_;
  if (from == to && std::ranges::all_of(map.factors, [](const AxisMap::Factor& factor) {
        return factor.role != AxisMap::Role::kMixed;
      })) {
    return *this;
  }
  std::vector<bool> arrives(map.factors.size());
  for (const AxisMap::Axis& axis : to) {
    for (const uint32_t factor : axis)
      arrives[factor] =
          StaticExtent(map, axis) > 0 && map.factors[factor].role != AxisMap::Role::kMixed;
  }

  // The cells are first joined into a table over the factors that arrive.
  Extents table_strides(map.factors.size());
  int64_t table_size = 1;
  Extents sizes;
  Extents strides;
  for (int axis = -static_cast<int>(extents_.size()); axis < 0; ++axis) {
    if (extent(axis) == 1) continue;
    if (StaticExtent(map, from.end()[axis]) != extent(axis)) {
      sizes.push_back(extent(axis));
      strides.push_back(0);
      continue;
    }
    for (const uint32_t factor : from.end()[axis]) {
      sizes.push_back(*map.factors[factor].size.number());
      strides.push_back(arrives[factor] && table_strides[factor] == 0 ? table_size : 0);
      if (strides.back() == 0) continue;
      table_strides[factor] = table_size;
      table_size *= sizes.back();
    }
  }
  std::vector<Interval> table(table_size, kNoNumber);
  size_t cell = 0;
  for (const size_t at : Offsets(sizes, strides)) table[at] = Join(table[at], (*cells_)[cell++]);

  Extents extents;
  sizes.clear();
  strides.clear();
  for (const AxisMap::Axis& axis : to) {
    const bool varies = std::ranges::any_of(axis, [&](uint32_t f) { return table_strides[f] > 0; });
    extents.push_back(varies ? StaticExtent(map, axis) : 1);
    for (size_t at = 0; varies && at < axis.size(); ++at) {
      sizes.push_back(map.factors[axis[at]].size.number().value_or(0));
      strides.push_back(table_strides[axis[at]]);
    }
  }
  if (CellCount(extents) > kMaxCells || CellCount(extents) == 0) return hull_;
  std::vector<Interval> cells;
  cells.reserve(CellCount(extents));
  for (const size_t at : Offsets(sizes, strides)) cells.push_back(table[at]);
  return {std::move(extents), std::move(cells)};
}

Boxes Boxes::Map(const std::function<Interval(Interval)>& function) const {
  if (is_uniform()) return function(hull_);
  std::vector<Interval> cells = *cells_;
  for (Interval& cell : cells) cell = function(cell);
  return {extents_, std::move(cells)};
}

Boxes Boxes::Zip(const Boxes& a, const Boxes& b,
                 const std::function<Interval(Interval, Interval)>& function) {
  if (a.is_uniform() && b.is_uniform()) return function(a.hull_, b.hull_);
  Extents extents(std::max(a.extents_.size(), b.extents_.size()));
  bool fits = true;
  for (int axis = -1; - axis <= std::ssize(extents); --axis) {
    extents.end()[axis] = std::max(a.extent(axis), b.extent(axis));
    fits = fits && (a.extent(axis) == b.extent(axis) || a.extent(axis) == 1 || b.extent(axis) == 1);
  }
  if (!fits || CellCount(extents) > kMaxCells)
    return a.size() < b.size() ? Zip(a.hull_, b, function) : Zip(a, b.hull_, function);
  std::vector<Interval> cells(CellCount(extents));
  if (a.is_uniform() || b.is_uniform() || a.extents_ == b.extents_) {
    for (size_t at = 0; at < cells.size(); ++at) cells[at] = function(a[at], b[at]);
  } else {
    const std::vector<size_t> in_a = BroadcastOffsets(a, extents);
    const std::vector<size_t> in_b = BroadcastOffsets(b, extents);
    for (size_t at = 0; at < cells.size(); ++at) cells[at] = function(a[in_a[at]], b[in_b[at]]);
  }
  return {std::move(extents), std::move(cells)};
}

bool operator==(const Boxes& a, const Boxes& b) {
  return a.hull_ == b.hull_ && a.extents_ == b.extents_ &&
         (a.cells_ == b.cells_ || *a.cells_ == *b.cells_);
}

Boxes Join(const Boxes& a, const Boxes& b) {
  if (a.extents() != b.extents()) return Join(a.hull(), b.hull());
  return Boxes::Zip(a, b, [](Interval x, Interval y) { return Join(x, y); });
}

}  // namespace anfer::ranges
