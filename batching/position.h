#pragma once

// Where the batch lies in a tensor, and how an axis map carries it from operands to results.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "anfer/axis_map.h"

namespace anfer::batching {

using Shape = std::vector<SymbolicSize>;

// The axis is the product of `outer`, the batch and a rest, from major to minor.
struct Position {
  friend bool operator==(const Position&, const Position&) = default;

  size_t axis = 0;
  SymbolicSize outer = 1;
};

// Likewise within a factor of an axis map.
struct FactorPosition {
  friend bool operator==(const FactorPosition&, const FactorPosition&) = default;

  uint32_t factor = 0;
  SymbolicSize outer = 1;
};

// Nothing if the batch straddles two factors.
std::optional<FactorPosition> FactorAt(const AxisMap& map, const AxisMap::Axes& axes,
                                       const Position& position, const SymbolicSize& batch);
// Nothing unless the tensor has the factor exactly once.
std::optional<Position> PositionOf(const AxisMap& map, const AxisMap::Axes& axes,
                                   const FactorPosition& position);
bool HasFactor(const AxisMap::Axes& axes, uint32_t factor);
// Whether the operator treats the factor's indices as rows, however many there are.
bool CanHoldRows(const AxisMap::Factor& factor);

// For two static shapes with the same elements in the same order. Nothing unless the batch lies
// within one axis of `to`.
std::optional<Position> PositionAfterReshape(const std::vector<int64_t>& from,
                                             const Position& position, int64_t batch,
                                             const std::vector<int64_t>& to);

inline bool IsKnown(const SymbolicSize& size) {
  return size.kind() != SymbolicSize::Kind::kUnknown;
}
bool AreKnown(const Shape& sizes);
std::optional<std::vector<int64_t>> NumbersOf(const Shape& sizes);
// The name itself, if the formula has it.
std::optional<SymbolicSize> FindName(const SymbolicSize& size, std::string_view name);
SymbolicSize Times(const SymbolicSize& a, const SymbolicSize& b);
// Nothing unless the division provably leaves no remainder.
std::optional<SymbolicSize> Quotient(const SymbolicSize& whole, const SymbolicSize& part);

}  // namespace anfer::batching
