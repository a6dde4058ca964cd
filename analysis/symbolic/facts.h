#pragma once

#include <span>
#include <utility>
#include <vector>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/periodic_set.h"
#include "analysis/symbolic/polynomial.h"
#include "analysis/symbolic/samples.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {

// Conditions that are taken to hold, digested into the forms that reasoning uses. It may forget a
// part of what they say, and never adds to it. Immutable once an Algebra holds it.
class Facts {
 public:
  // Heavier conditions are forgotten: they cost much and decide little.
  static constexpr uint32_t kMaxWeight = 128;

  static Algebra Extend(const Algebra& base, std::span<const ConditionId> conditions);

  // False while conditions are being digested.
  bool complete() const { return complete_; }
  bool contradictory() const { return contradictory_; }
  // The sample points at which the facts hold.
  SamplePoints witnesses() const { return witnesses_; }
  // How many facts each further one is held against.
  size_t size() const { return equations_.size() + inequalities_.size() + others_.size(); }
  bool rewrites() const { return !equations_.empty() || !periods_.empty(); }
  // Whether each is a choice between cases, such as that of a broadcast, which settles no formula.
  bool AreOnlyChoices(const SizeTable& table) const;
  // Formulas of several terms that are never negative.
  std::span<const SizeId> inequalities() const { return inequalities_; }
  // If not, they mention nothing that the formula depends on.
  bool MayConcern(const SizeTable& table, SizeId size) const {
    return SizeTable::IsStored(size) && (table[size].parts & mentioned_parts_) != 0;
  }
  // Whether they may bound a part of the formula.
  bool MayBound(const SizeNode& node) const { return (node.parts & bounded_parts_) != 0; }
  Interval BoundsOf(SizeId monomial) const;
  bool ExcludesZero(const Algebra& algebra, const Polynomial& polynomial) const;
  // Whether this is a disjunction with all the alternatives of a known one.
  bool Covers(const SizeTable& table, ConditionId condition) const;

  // Replaces the atoms that equations define.
  SizeId Rewrite(const Algebra& algebra, SizeId size, int depth = 0) const;
  // Writes each symbol of known residue as period*quotient + remainder, in two new symbols, which
  // makes divisions of it exact.
  SizeId SplitByPeriods(SizeTable& table, SizeId size) const;
  SizeId MergePeriods(SizeTable& table, SizeId size) const;

 private:
  struct Equation {
    SizeId atom;
    SizeId value;

    friend bool operator==(const Equation&, const Equation&) = default;
  };
  // What a symbol's values were last solved from.
  struct Solved {
    size_t conditions = 0;
    Interval bounds;
  };
  struct Period {
    SizeId symbol;
    PeriodicSet::Window window;
    SizeId quotient;
    SizeId remainder;  // Counted from window.first; the constant 0 for a window of one.
  };

  // Digests and removes those that together only give a symbol its bounds and one residue.
  void TakeBoundsAndResidues(const Algebra& algebra, std::vector<ConditionId>& conditions);
  void Add(const Algebra& algebra, ConditionId condition, int depth = 0);
  void Note(const SizeTable& table, ConditionId condition);
  void AddInequality(const Algebra& algebra, SizeId size);
  void AddEquation(const Algebra& algebra, SizeId size);
  void Narrow(const Algebra& algebra, SizeId monomial, Interval bounds);
  void SolveSingleSymbols(const Algebra& algebra);
  void AddPeriod(SizeTable& table, SizeId symbol, const PeriodicSet& values);
  // Removes and returns the facts that stronger knowledge may simplify.
  std::vector<ConditionId> TakeUnsettled(const Algebra& algebra);
  SizeId MergeMonomial(SizeTable& table, Term term) const;

  ir::HashMap<SizeId, Interval> bounds_;
  // As SizeNode::parts.
  uint64_t bounded_parts_ = 0;
  uint64_t mentioned_parts_ = 0;
  std::vector<Equation> equations_;
  std::vector<Equation> retaken_;  // Those of the round before. To find one again is no news.
  std::vector<SizeId> inequalities_;
  std::vector<ConditionId> others_;  // Disjunctions and inequations.
  // Those facts that mention a single symbol, and are more than a bound.
  std::vector<std::pair<SizeId, ConditionId>> one_symbol_;
  ir::HashMap<SizeId, Solved> solved_;
  std::vector<Period> periods_;
  SamplePoints witnesses_ = kAllSamples;
  FactSetId interim_fact_set_ =
      FactSetId::kUnsettled;  // While digesting: lasts until the next change.
  bool has_news_ = false;
  bool complete_ = false;
  bool contradictory_ = false;
};

}  // namespace anfer::analysis
