#pragma once

#include <cstddef>

#include "ir/hash_tables.h"
#include "ir/id.h"

namespace anfer::specialize {

// From some ids of a store to others. It starts as a hash table, which costs nothing for the ids
// that it lacks. Once it holds a fair share it is an array, in which neighbours share cache lines.
template <typename Id>
class IdMap {
 public:
  explicit IdMap(size_t ids_in_store) : most_hashed_(ids_in_store / kDenseShare) {}

  // The invalid id if there is none.
  Id Get(Id key) const {
    if (is_dense_) return dense_.Get(key);
    if (hashed_.empty()) return {};
    const auto found = hashed_.find(key);
    return found == hashed_.end() ? Id{} : found->second;
  }

  void Set(Id key, Id value) {
    if (!is_dense_ && hashed_.size() >= most_hashed_) {
      for (const auto& [known, mapped] : hashed_) dense_[known] = mapped;
      hashed_ = {};
      is_dense_ = true;
    }
    (is_dense_ ? dense_[key] : hashed_[key]) = value;
  }

 private:
  static constexpr size_t kDenseShare = 64;

  size_t most_hashed_;
  bool is_dense_ = false;
  ir::HashMap<Id, Id> hashed_;
  ir::SideTable<Id, Id> dense_;
};

}  // namespace anfer::specialize
