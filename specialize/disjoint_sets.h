#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace anfer::specialize {

class DisjointSets {
 public:
  explicit DisjointSets(size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  uint32_t size() const { return parents_.size(); }
  uint32_t Add() { return parents_.emplace_back(size()); }

  uint32_t Find(uint32_t item) {
    for (; parents_[item] != item; item = parents_[item]) parents_[item] = parents_[parents_[item]];
    return item;
  }
  // The set is then found under `into`'s representative.
  void Merge(uint32_t item, uint32_t into) { parents_[Find(item)] = Find(into); }

 private:
  std::vector<uint32_t> parents_;
};

}  // namespace anfer::specialize
