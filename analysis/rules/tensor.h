#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/domain/value.h"
#include "analysis/rules/size.h"

namespace anfer::analysis {

// ElementRange, for rules.
struct Extent {
  Size lowest;
  Size highest;
  bool lowest_attained = false;
  bool highest_attained = false;

  static Extent Uniform(Size value) { return {value, value, true, true}; }
  bool is_uniform() const { return lowest.SameAs(highest); }
  // Of a part of the elements.
  Extent Loosened() const { return is_uniform() ? *this : Extent{lowest, highest}; }
};

// A tensor's abstract value while a rule reads or builds it.
struct Tensor {
  ir::DType dtype = ir::DType::kUnknown;
  bool has_rank = false;
  bool is_scalar = false;
  Shape shape;
  Shape elements;  // As in AbstractValue: all of them, or none.
  absl::InlinedVector<Real, 1> reals;
  Extent extent;
  std::vector<Extent> columns;  // If known, the extent at each place along the last axis.
  Size unranked_count;
  // If set, it has as many elements as this operand. They are counted only if someone asks.
  const Tensor* same_count_as = nullptr;

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_integral() const { return ir::IsInteger(dtype) || dtype == ir::DType::kBool; }
  bool has_contents() const { return !elements.empty() || !reals.empty() || extent.is_uniform(); }
  Size count() const;
  // The element count, if it is a number small enough for the contents to be followed.
  std::optional<int64_t> TrackedCount() const;
  // In row-major order; unknown if the contents are.
  Size Element(int64_t index) const;
  Real RealAt(int64_t index) const;
  // From the elements, if they are known.
  Extent FindExtent() const;

  // Appends an element of another tensor to the contents.
  void Append(const Tensor& source, int64_t index);
  // For a tensor with the same elements, in the same order, as an operand.
  void CopyContents(const Tensor& source);
};

// A position in a tensor whose dims are all numbers.
using Position = std::span<const int64_t>;

// Visits the positions in row-major order, if the tensor has a TrackedCount.
void ForEachPosition(const Tensor& tensor, absl::FunctionRef<void(Position)> visit);
// The row-major index in a tensor that broadcasts to where the position is, or -1 if its dims are
// not all numbers.
int64_t IndexOf(const Tensor& tensor, Position position);
// Fills `result` with the elements of `source` at the positions to which `move` turns its own.
void Rearrange(const Tensor& source, Tensor& result,
               absl::FunctionRef<void(Integers& position)> move);

// shape[from:to], and shapes end to end.
Shape Part(const Shape& shape, int from, int to);
Shape Joined(Shape front, const Shape& back);

}  // namespace anfer::analysis
