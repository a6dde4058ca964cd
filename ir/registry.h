#pragma once

// The operator registry: what every layer may know about an operator. A layer that knows more, such
// as a kernel, attaches it through an OpTable.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "ir/decomposition.h"
#include "ir/op_id.h"
#include "ir/primitive.h"

namespace anfer::ir {

enum class Purity : uint8_t {
  kPure,    // The results follow from the operands and attributes, and nothing else happens.
  kRandom,  // It draws random numbers, and does nothing else.
  kImpure,  // It may do anything, such as write into an operand or move data between devices.
};

// When a run can fail at an operator, although all that its shape rule requires holds.
enum class Fails : uint8_t {
  kNever,
  kWithIndices,   // Only if it has more operands than one.
  kOnSizes,       // Only if a type or size is too vague for the rule, or a scalar overflows.
  kUnlessFloats,  // As kOnSizes where the result is a tensor of floats, and otherwise as kOnData.
  kOnData,        // Unless every element of its operands and its result is a known formula.
  kAnyTime,
};

// How an operator treats an operand that is a scalar.
enum class Scalars : uint8_t {
  kAsTensors,  // As a tensor of rank 0.
  kWeak,       // It takes the dtype of the tensors beside it, and scalars alone give a scalar.
};

// How far all runtimes agree on an operator's result, which decides when it may be folded.
enum class Agreement : uint8_t {
  kUnstated,  // Never folded.
  kMoves,     // It only copies elements.
  kExact,     // To the last bit, on anything but NaN.
  kSums,      // To the last bit on small whole numbers, and otherwise as kRounds.
  kRounds,    // On floats, up to rounding, while all numbers are far from overflowing.
  // As kRounds, and also on integers where computing in doubles gives the same result.
  kRoundsIntegers,
};

// The values that an attribute may have, separated by spaces. "wrap@19" is valid from version 19.
struct AttributeModes {
  std::string_view attribute;
  std::string_view values;
};

// One operator. No trait has a default, so that none can be forgotten.
struct OpRow {
  constexpr OpRow(OpId id, std::string_view name, Purity purity, Fails fails, Scalars scalars,
                  Agreement agreement)
      : id(id), purity(purity), fails(fails), scalars(scalars), agreement(agreement), name(name) {}

  // Lists the values of an attribute that chooses a mode.
  constexpr OpRow Modes(std::string_view attribute, std::string_view values) const {
    OpRow row = *this;
    row.modes.at(row.mode_count++) = {attribute, values};
    return row;
  }
  // Ends the row before an operator set that is newer than the signatures, and changes the
  // operator.
  constexpr OpRow RevisedIn(int version) const {
    OpRow row = *this;
    row.revised_in = version;
    return row;
  }
  constexpr OpRow DefinedAs(Decomposition code) const {
    OpRow row = *this;
    row.decomposition = code;
    return row;
  }

  OpId id;
  Purity purity;
  Fails fails;
  Scalars scalars;
  Agreement agreement;
  uint8_t mode_count = 0;
  int revised_in = INT32_MAX;
  std::string_view name;
  std::array<AttributeModes, 4> modes{};
  Decomposition decomposition = nullptr;
};

// A set of rows under one domain.
struct Dialect {
  std::string_view domain;
  std::span<const OpRow> rows;
  // Whether signatures name the operators' versions and attributes.
  bool has_schemas = true;
  // An OpTable entry that names no versions holds up to this one. It never rises, so that a new
  // version of an operator inherits nothing.
  int baseline = 1;
  // The newest operator set that the signatures describe.
  int newest = 1;
  // The newest one that has been compared with it. Rows say what changed in between.
  int newest_compared = newest;
};

// The row of OpId::kUnknown is impure and may fail.
const OpRow& RowOf(OpId id);
const Dialect& DialectOf(OpId id);
// Ids are dense: they run from 0 up to this count.
size_t OpIdCount();

// Impure for a primitive that is not listed, whatever its row says.
inline Purity PurityOf(const Primitive& primitive) {
  return primitive.is_listed ? RowOf(primitive.id).purity : Purity::kImpure;
}

// The newest version of a domain's operator set that has rows, or 0 for an unknown domain.
int NewestKnownVersion(std::string_view domain);

}  // namespace anfer::ir
