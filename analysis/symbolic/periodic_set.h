#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/symbolic/algebra.h"

namespace anfer::analysis {

// All values of one symbol that meet a condition. Sums, constant divisions and minima of one
// variable are piecewise linear on each residue class, so the set is found exactly.
class PeriodicSet {
 public:
  // The values that are `first` to `first + width - 1` more than a multiple of `period`.
  struct Window {
    int64_t period = 1;
    int64_t first = 0;
    int64_t width = 1;
  };

  // Nothing if the condition mentions another symbol, is not linear, or has too long a period, or
  // if `within` has no lower end.
  static std::optional<PeriodicSet> Solve(const SizeTable& table, ConditionId condition,
                                          SizeId symbol, Interval within);

  bool empty() const;
  bool Contains(int64_t value) const;
  // The least and greatest members of a set that is not empty.
  Interval Hull() const;
  std::optional<int64_t> LastBelow(int64_t value) const;
  std::optional<int64_t> FirstAbove(int64_t value) const;
  // The narrowest window, as a share of its period, that holds all members.
  Window NarrowestWindow() const;
  // Whether the set is all of the window that lies within Hull().
  bool Fills(Window window) const;
  // The set in bounds and residues, or the invalid id if that would be long.
  ConditionId Describe(const Algebra& algebra, SizeId symbol) const;

 private:
  int64_t period() const { return static_cast<int64_t>(runs_.size()); }
  // The last value up to which members from `start` on repeat with the period, as `pattern` does.
  int64_t EndOfPattern(int64_t start, std::vector<bool>& pattern) const;

  // For each residue, its runs of members in order. Finite ends are members.
  std::vector<std::vector<Interval>> runs_;
};

// The only symbol that a condition mentions, or the invalid id.
SizeId SoleSymbol(const SizeTable& table, ConditionId condition);

}  // namespace anfer::analysis
