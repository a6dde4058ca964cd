#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace anfer::ir {

// A typed index into a flat store. The default value names nothing.
template <typename Tag>
struct Id {
  static constexpr uint32_t kNone = UINT32_MAX;
  uint32_t index = kNone;

  constexpr bool valid() const { return index != kNone; }
  // No ordering: ids interned in parallel vary between runs.
  friend constexpr bool operator==(Id, Id) = default;

  template <typename H>
  friend H AbslHashValue(H state, Id id) {
    return H::combine(std::move(state), id.index);
  }
};

using NodeId = Id<struct NodeTag>;
using GraphId = Id<struct GraphTag>;
using PrimitiveId = Id<struct PrimitiveTag>;
using TensorId = Id<struct TensorTag>;
using TypeId = Id<struct TypeTag>;
using LocationId = Id<struct LocationTag>;
using SourceId = Id<struct SourceTag>;

// Facts about ids, kept beside the store that owns them. Unset entries read as the default.
template <typename Key, typename T>
class SideTable {
 public:
  SideTable() = default;
  explicit SideTable(size_t size) : entries_(size) {}

  T& operator[](Key key) {
    if (key.index >= entries_.size()) entries_.resize(key.index + 1);
    return entries_[key.index];
  }
  T Get(Key key) const { return key.index < entries_.size() ? entries_[key.index] : T{}; }

 private:
  std::vector<T> entries_;
};

}  // namespace anfer::ir
