#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "analysis/domain/renaming.h"
#include "anfer/symbolic_size.h"

namespace anfer::detail {

// The table that public sizes point into, and the facts under which they are compared.
struct SizeSpace : std::enable_shared_from_this<SizeSpace> {
  SizeSpace(analysis::Algebra algebra, std::shared_ptr<const void> owner)
      : algebra(std::move(algebra)), owner(std::move(owner)) {}

  // A size that is local to a context is unknown, since it would mean something else in another.
  SymbolicSize Wrap(analysis::SizeId id) const;
  std::vector<SymbolicSize> WrapAll(std::span<const analysis::SizeId> ids) const;
  // Nothing unless the value is a tensor of known rank.
  std::optional<std::vector<SymbolicSize>> ShapeOf(const analysis::AbstractValue& value) const;
  analysis::SizeId Unwrap(const SymbolicSize& size) const;
  // The space of two sizes. Numbers get an empty one of their own.
  static std::shared_ptr<const SizeSpace> Of(const SymbolicSize& a, const SymbolicSize& b);

  analysis::Algebra algebra;
  std::shared_ptr<const void> owner;  // Keeps the table alive.
};

}  // namespace anfer::detail
