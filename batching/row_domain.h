#pragma once

// The domain that follows the batch. A fact compares a value in a run on the whole batch with the
// same value in the runs on each row alone.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "anfer/domain.h"
#include "batching/position.h"

namespace anfer::batching {

struct RowFact {
  enum class Kind : uint8_t {
    kShared,  // It is the same in all those runs.
    kRows,    // It is the rows' values, laid along `position`.
    // The axis of `position` lists entries, such as NonZero's, and its size depends on the data.
    // Those of one row, in their order, are what that row gives alone.
    kEntries,
    kSized,  // It follows from shared values and the batch's size.
    kMixed,
  };
  // One index along one axis.
  struct Column {
    friend bool operator==(const Column&, const Column&) = default;

    size_t axis = 0;
    int64_t index = 0;
    SymbolicSize others_below = {};  // If known, the other columns lie in [0, others_below).
  };

  static RowFact Shared() { return {.kind = Kind::kShared}; }
  static RowFact Rows(Position position) { return {Kind::kRows, std::move(position)}; }
  bool is_apart() const { return kind == Kind::kRows || kind == Kind::kEntries; }
  bool has_offset() const { return stride.number() != 0; }
  friend bool operator==(const RowFact&, const RowFact&) = default;

  Kind kind = Kind::kMixed;
  Position position = {};
  bool is_repeated = false;  // Nothing changes along the batch's whole axis.
  // Of indices such as arange(batch): row r has r * stride added to what it gives alone, in this
  // column or else everywhere.
  SymbolicSize stride = 0;
  std::optional<Column> column = {};
  // If known, the integers that a row gives alone, in that column, lie in [0, below).
  SymbolicSize below = {};
  // Whatever its kind says of its shape, every element is one number that all runs share.
  bool is_filled = false;
  // Of a mixed value: the operator that mixed it first, and how. Both are empty at the top.
  std::string op = {};
  std::string reason = {};
};

// The code of the warning with which the domain states an assumption.
inline constexpr std::string_view kAssumedIndex = "assumed-index";

struct RowDomain {
  using Fact = RowFact;

  static RowFact Top() { return {}; }
  static size_t Hash(const RowFact& fact);
  static RowFact Join(const RowFact& a, const RowFact& b);
  static RowFact Select(const RowFact& selector, const RowFact& chosen);
  static RowFact OfConstant(const ConstantView& constant);
  RowFact OfInput(const Value& input) const;
  void Transfer(Application<RowDomain>& call) const;

  std::string batch;
  std::map<std::string, RowFact> inputs;
  bool may_assume = true;
};

}  // namespace anfer::batching
