#pragma once

// How a higher layer attaches what it knows, such as kernels, to the operators of the registry.

#include <initializer_list>
#include <span>
#include <vector>

#include "ir/op_id.h"
#include "ir/primitive.h"

namespace anfer::ir {

// Some versions of one operator. A version is the operator set that last changed the operator.
struct OpVersions {
  // All up to the baseline of the operator's dialect.
  constexpr OpVersions(OpId id) : id(id) {}  // NOLINT(google-explicit-constructor)
  constexpr OpVersions(OpId id, int first, int last) : id(id), first(first), last(last) {}

  bool Contains(const Primitive& primitive) const;

  OpId id;
  int first = 0;
  int last = -1;  // Negative for the baseline.
};

// Finds entries by their member `OpVersions op`. An operator may have several entries, for
// different versions. The entries must outlive the table.
template <typename Entry>
class OpTable {
 public:
  OpTable() = default;
  OpTable(std::initializer_list<std::span<const Entry>> parts) {
    for (const std::span<const Entry> part : parts) {
      for (const Entry& entry : part) {
        const auto at = static_cast<size_t>(entry.op.id);
        if (at >= entries_.size()) entries_.resize(at + 1);
        entries_[at].push_back(&entry);
      }
    }
  }

  // Null if no entry names the primitive's version, or if the primitive is not listed.
  const Entry* Find(const Primitive& primitive) const {
    return primitive.is_listed ? FindForAnyMode(primitive) : nullptr;
  }

  // For entries that check the attributes themselves.
  const Entry* FindForAnyMode(const Primitive& primitive) const {
    const auto at = static_cast<size_t>(primitive.id);
    if (at >= entries_.size()) return nullptr;
    for (const Entry* entry : entries_[at]) {
      if (entry->op.Contains(primitive)) return entry;
    }
    return nullptr;
  }

 private:
  std::vector<std::vector<const Entry*>> entries_;  // By OpId.
};

}  // namespace anfer::ir
