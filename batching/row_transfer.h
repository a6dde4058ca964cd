#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "batching/row_domain.h"

namespace anfer::batching {

using RowKind = RowFact::Kind;

// One above the greatest, if all are numbers and none is negative.
SymbolicSize BoundOf(const Shape& elements);

// The row domain's transfer function, for one output of one application.
class RowTransfer {
 public:
  RowTransfer(const RowDomain& domain, Application<RowDomain>& call, size_t output);

  RowFact Find();

 private:
  // In row_transfer.cc.
  RowFact OfOperands();
  RowFact Mixed(std::string reason) const { return {.op = op_.name, .reason = std::move(reason)}; }
  bool HasBatch(const Shape& sizes) const;
  // The size for one row, if `size` is that times the batch.
  std::optional<SymbolicSize> PerRow(const SymbolicSize& size) const;
  const Shape& ShapeOf(size_t operand) const { return *operands_[operand].shape; }
  bool IsShapeSettled() const;
  bool IsRead(size_t operand) const { return !is_shape_settled_ || !map_->IsShapeOperand(operand); }
  size_t Count(RowKind kind) const;
  bool IsFilled() const;
  bool FitsResult(const Position& position) const;
  // Whether two operands list the same entries, or have their rows in the same place.
  bool AreAligned(size_t a, size_t b) const;
  RowFact OfShape() const;
  RowFact WithoutRows() const;
  size_t Leader() const;
  std::optional<RowFact> OfBlocks() const;
  RowFact OfMap() const;
  RowFact OfList() const;
  RowFact WithoutMap() const;

  // In row_indices.cc, for integers that count rows.
  RowFact MixedByPosition() const;
  SymbolicSize SingleOf(size_t operand) const;
  bool GivesInt64() const;
  bool Moves() const;
  SymbolicSize BoundOfResult() const;
  RowFact OfRange() const;
  RowFact OfNonZero() const;
  RowFact WithOffset(RowFact fact) const;
  RowFact IntoColumn(RowFact fact, size_t shifted) const;
  RowFact FromColumns(RowFact fact) const;
  std::optional<RowFact> OfIndexing();

  const RowDomain& domain_;
  Application<RowDomain>& call_;
  const Operator& op_;
  const size_t output_;
  SymbolicOperand result_;
  // These are set only if some operand is not shared. A shape of unknown rank is empty.
  std::vector<SymbolicOperand> operands_;
  std::optional<AxisMap> map_;
  bool is_shape_settled_ = false;
};

}  // namespace anfer::batching
