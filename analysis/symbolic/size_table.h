#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "analysis/support/intern_table.h"
#include "analysis/symbolic/fact_set_id.h"
#include "analysis/symbolic/size_id.h"
#include "analysis/symbolic/symbol.h"
#include "ir/limits.h"

namespace anfer::analysis {

// Every table gives these conditions these ids. The invalid id is a condition that is not known.
inline constexpr ConditionId kAlways{UINT32_MAX - 1};
inline constexpr ConditionId kNever{UINT32_MAX - 2};

struct Samples;

// A multiple of a monomial, which is an atom or a product of atoms.
struct Term {
  int64_t coefficient;
  SizeId monomial;

  friend bool operator==(Term, Term) = default;
};

// A formula in canonical form. Only Algebra builds these; every kind after kProduct is an atom.
struct SizeNode {
  enum class Kind : uint8_t {
    kSum,      // `constant` plus `terms`; a large constant has no terms.
    kProduct,  // Of `operands`: two or more atoms, repeated for powers.
    kSymbol,
    kFloorDiv,
    kMod,  // Never by a constant: x % 4 is x - 4*(x // 4).
    kMin,  // Serves for max too: max(a, b) is a + b - min(a, b).
    kBroadcast,
  };
  Kind kind = Kind::kSum;
  int64_t constant = 0;
  std::span<const Term> terms;
  std::span<const SizeId> operands;
  const Symbol* symbol = nullptr;

  // Derived by the table.
  bool has_local = false;
  bool has_data = false;
  bool is_partial = false;
  bool has_minimum = false;
  uint32_t weight = 0;               // The number of nodes in the formula as a tree.
  uint64_t hash = 0;                 // Of the structure: the same in every table and process.
  Interval bounds;                   // From the symbols' own bounds.
  const Samples* samples = nullptr;  // Of a monomial.
  // One bit, by hash, for each monomial in it, itself included. A clear bit proves absence.
  uint64_t parts = 0;

  uint64_t own_bit() const { return uint64_t{1} << (hash >> 40 & 63); }
};

// Interval arithmetic on one node, given the bounds of its monomials or operands.
Interval BoundsFromParts(const SizeNode& node, absl::FunctionRef<Interval(SizeId)> bounds_of);

struct ConditionNode {
  enum class Kind : uint8_t { kNonNegative, kZero, kNonZero, kAnd, kOr };
  Kind kind = Kind::kAnd;
  SizeId size;                         // What the first three kinds compare with 0.
  std::span<const ConditionId> parts;  // Of the last two. None for kAlways and kNever.

  // Derived by the table.
  bool has_local = false;
  uint32_t weight = 0;
  uint64_t hash = 0;
};

// The interner of formulas and conditions. Thread-safe, and free to create.
class SizeTable {
 public:
  SizeTable() = default;
  explicit SizeTable(const ir::Limits& limits) : limits_(limits) {}

  // Fixed for a table, so that what is memoised beside it does not depend on them.
  const ir::Limits& limits() const { return limits_; }

  SizeId Constant(int64_t value) {
    return FitsSmallSize(value) ? SmallSize(value) : Intern({.constant = value});
  }
  std::optional<int64_t> AsConstant(SizeId id) const {
    if (IsSmallSize(id)) return NumberOfSmall(id);
    if (!id.valid()) return std::nullopt;
    const SizeNode& node = sizes_[id.index];
    if (node.kind != SizeNode::Kind::kSum || !node.terms.empty()) return std::nullopt;
    return node.constant;
  }

  // Copies the name.
  SizeId OfSymbol(const Symbol& symbol);
  const Symbol* AsSymbol(SizeId id) const { return IsStored(id) ? (*this)[id].symbol : nullptr; }

  // Whether it mentions a parameter or a fresh size.
  bool HasLocal(SizeId id) const { return IsStored(id) && (*this)[id].has_local; }
  bool HasLocal(ConditionId id) const { return id.valid() && (*this)[id].has_local; }
  // Whether it mentions a tensor's element.
  bool HasData(SizeId id) const { return IsStored(id) && (*this)[id].has_data; }

  // Whether it is undefined for some values: it divides by a formula, or broadcasts.
  bool IsPartial(SizeId id) const { return IsStored(id) && (*this)[id].is_partial; }

  // Whether it is made of sums, products and divisions by numbers alone.
  bool IsPlain(SizeId id) const {
    return !IsStored(id) || (!(*this)[id].is_partial && !(*this)[id].has_minimum);
  }

  // Visits every occurrence of a symbol, in an order that depends on the structure alone. It does
  // not look into Symbol::at_most.
  void ForEachSymbol(SizeId id, absl::FunctionRef<void(SizeId symbol)> visit) const;
  void ForEachSymbol(ConditionId id, absl::FunctionRef<void(SizeId symbol)> visit) const;

  // A strict order by structure, in which a formula comes after its parts.
  bool Before(SizeId a, SizeId b) const;
  bool Before(ConditionId a, ConditionId b) const;
  // Whether `part`, a symbol or another atom, occurs in `whole`.
  bool Mentions(SizeId whole, SizeId part) const;
  uint64_t HashOf(SizeId id) const { return IsStored(id) ? (*this)[id].hash : id.index; }
  uint32_t WeightOf(SizeId id) const { return IsStored(id) ? (*this)[id].weight : 1; }

  // What the symbols' own bounds give by interval arithmetic; Algebra::Bounds is tighter.
  Interval BoundsOf(SizeId id) const {
    if (IsStored(id)) return (*this)[id].bounds;
    return id.valid() ? Interval{NumberOfSmall(id), NumberOfSmall(id)} : Interval{};
  }

  FactSetId fact_set() const { return fact_set_; }
  uint64_t NanosecondsWaited() const {
    return sizes_.NanosecondsWaited() + conditions_.NanosecondsWaited();
  }
  size_t Bytes() const { return sizes_.Bytes() + conditions_.Bytes(); }

  // The structure of formulas, for the code in this folder.
  static constexpr bool IsStored(SizeId id) { return id.index < uint32_t{1} << 31; }
  const SizeNode& operator[](SizeId stored) const { return sizes_[stored.index]; }
  const ConditionNode& operator[](ConditionId id) const;
  // The node must be canonical. Copies what it points to.
  SizeId Intern(SizeNode node);
  ConditionId InternCondition(ConditionNode node);

 private:
  ir::Limits limits_;
  FactSetId fact_set_ = NewFactSetId();
  InternTable<SizeNode> sizes_;
  InternTable<ConditionNode> conditions_;
};

}  // namespace anfer::analysis
