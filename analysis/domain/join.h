#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <utility>

#include "analysis/domain/renaming.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {

// Finds a value that covers two others, by anti-unification: sizes that differ become a fresh size,
// which equal pairs share. Use one Joiner for one pair of values.
class Joiner {
 public:
  enum class Mode : uint8_t {
    kJoin,
    // The left value is the older. A bound that has moved before is dropped when it moves again, so
    // every chain of widenings ends.
    kWiden,
    // As kWiden, but refuses to lose a rank or to add a function to a set.
    kWidenAlike,
  };

  // A fresh size of the result, and what it stands for on either side.
  struct Pair {
    SizeId joined;
    SizeId left;
    SizeId right;
  };

  Joiner(const Domain& domain, FreshSizes& fresh, Mode mode = Mode::kJoin)
      : domain_(domain), fresh_(fresh), mode_(mode) {}

  // The invalid id if kinds, dtypes or tuple lengths differ.
  ValueId operator()(ValueId left, ValueId right) { return Join(left, right, false); }
  std::span<const Pair> pairs() const { return pairs_; }
  // How many places of the result hold a fresh size of a pair.
  size_t placements() const { return placements_; }
  // Only finds the pairs that a join would, and makes no sizes for them.
  void Compare(ValueId left, ValueId right);

 private:
  // With `many`, the values describe all items of a list or the like, so no one name fits a size.
  ValueId Join(ValueId left, ValueId right, bool many);
  ValueId JoinTypes(ValueId left, ValueId right, bool many);
  ValueId JoinWithFacts(ValueId left, ValueId right, bool many);
  ValueId JoinTensors(const AbstractValue& left, const AbstractValue& right, bool many);
  ValueId JoinLists(const AbstractValue& left, const AbstractValue& right, bool many);
  ValueId JoinOptionals(ValueId left, ValueId right, bool many);
  ValueId JoinFunctions(const AbstractValue& left, const AbstractValue& right, bool many);
  ValueId JoinParts(const AbstractValue& left, const AbstractValue& right, bool many);
  // `element_type` is kUnknown for a dim.
  SizeId JoinSizes(SizeId left, SizeId right, ir::DType element_type, bool many);

  ValueId Made(ValueDraft& draft) const;
  const Pair* FindPair(SizeId left, SizeId right);

  const Domain& domain_;
  FreshSizes& fresh_;
  Mode mode_;
  bool only_compares_ = false;
  size_t placements_ = 0;
  absl::InlinedVector<Pair, 4> pairs_;
  ir::HashMap<std::pair<SizeId, SizeId>, uint32_t> positions_;  // Of the pairs, once they are many.
};

// Joins what the two sides of a branch give. Where the condition that picks the first is one on the
// inputs' sizes, sizes in which the sides differ get a formula too.
ValueId JoinChosen(const Domain& domain, FreshSizes& fresh, ConditionId holds, ValueId then,
                   ValueId otherwise);

// Covers the value whatever the sizes, contents and facts of its parts are. A change may move
// through a wide value one part at a time, and this ends such a chain of widenings at once.
ValueId WithoutSizes(ValueTable& values, ValueId id);

// The order of the callables in a function set, which is the same in every run. A set holds no two
// that this leaves unordered: those are joined.
bool CallableBefore(const AbstractValue& a, const AbstractValue& b);

}  // namespace anfer::analysis
