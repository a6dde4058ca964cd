#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "analysis/symbolic/size_id.h"
#include "ir/dtype.h"
#include "ir/id.h"

namespace anfer::analysis {

// An interned abstract value: equal ids mean equal values.
using ValueId = ir::Id<struct ValueTag>;

// The facts that the users' domains state of a value. The invalid id states nothing.
using FactsId = ir::Id<struct FactsTag>;

// Every table gives these values these ids.
inline constexpr ValueId kBottom{0};
inline constexpr ValueId kFailed{1};
inline constexpr ValueId kUnknown{2};
inline constexpr ValueId kNone{3};

// Tensors with more elements than this carry no contents.
inline constexpr int64_t kMaxTrackedIntegers = 64;
inline constexpr int64_t kMaxTrackedReals = 8;
// The unknown elements of an int32 or int64 vector get fresh names up to this length.
inline constexpr int64_t kMaxNamedElements = 8;

// Whether control goes on after a node of this value.
constexpr bool HasResult(ValueId value) { return value != kBottom && value != kFailed; }

enum class ValueKind : uint8_t {
  kBottom,   // No result: none yet, or never.
  kFailed,   // No result, because an operation must fail. Silences what depends on it.
  kUnknown,  // Anything at all, such as the output of an unknown operator.
  kNone,
  kTensor,     // Scalars too.
  kTuple,      // Of `children`.
  kList,       // Of `children`, one by one.
  kOpenList,   // dims[0] items, each within children[0]; see AbstractValue::children.
  kOptional,   // children[0] or nothing; elements[0], if known, says which.
  kMap,        // From `dtype` to children[0].
  kString,     // The constant `text`, if `tag` is 1.
  kKeyword,    // The argument children[0], passed by the name `text`.
  kReference,  // To a cell whose every content is within children[0].
  kToken,      // Of the ir::Effects `tag`.
  kFunction,   // One of `children`, which are callables; none of them for a dead function.
  // Callables occur only inside a kFunction. Their `children` are the captured values, if any, and
  // then the values bound by partials.
  kPrimitive,  // `tag` is an ir::PrimitiveId.
  kClosure,    // `tag` is an ir::GraphId.
};

// Whether a child of this kind of value describes many run-time values, which may differ.
constexpr bool StandsForMany(ValueKind kind) {
  return kind == ValueKind::kOpenList || kind == ValueKind::kMap || kind == ValueKind::kReference;
}

// The facts of a tensor or string describe its contents. Those of a list, an optional, a map or a
// function describe what chose its length, its presence, its keys or its code.
constexpr bool CarriesFacts(ValueKind kind) {
  return kind == ValueKind::kTensor || kind == ValueKind::kString || kind == ValueKind::kList ||
         kind == ValueKind::kOpenList || kind == ValueKind::kOptional || kind == ValueKind::kMap ||
         kind == ValueKind::kFunction;
}

// One element of a small float tensor.
struct Real {
  enum class Kind : uint8_t {
    kUnknown,
    kConstant,  // Exactly `constant`.
    kRatio,     // numerator / denominator, computed in floats with `roundings` inexact steps.
  };
  Kind kind = Kind::kUnknown;
  uint8_t roundings = 0;
  SizeId numerator;
  SizeId denominator;
  double constant = 0;

  static Real Of(double constant) { return {.kind = Kind::kConstant, .constant = constant}; }

  // Bit for bit: a NaN equals itself, and 0.0 differs from -0.0.
  friend bool operator==(const Real& a, const Real& b) {
    return a.kind == b.kind && a.roundings == b.roundings && a.numerator == b.numerator &&
           a.denominator == b.denominator &&
           std::bit_cast<uint64_t>(a.constant) == std::bit_cast<uint64_t>(b.constant);
  }
};

// Bounds on all elements of an integer tensor. An attained end is an element, unless the tensor is
// empty.
struct ElementRange {
  SizeId lowest;
  SizeId highest;
  bool lowest_attained = false;
  bool highest_attained = false;

  friend bool operator==(const ElementRange&, const ElementRange&) = default;
};

// What is known of a run-time value. One flat record serves every kind, so that interning and
// renaming need no case for each; fields that a kind does not use keep their defaults.
//
// Invalid size ids mean "unknown". In a node's value the engine gives fresh names to those among
// the dims and to the elements of short integer vectors, except beneath an open list, a map or a
// reference, where a value stands for many and each may differ.
struct AbstractValue {
  ValueKind kind = ValueKind::kBottom;
  ir::DType dtype = ir::DType::kUnknown;
  bool has_rank = false;
  // A number as in Python, of rank 0: weakly typed, and integer overflow on it is an error.
  bool is_scalar = false;
  bool is_sparse = false;
  uint32_t tag = 0;  // See ValueKind. A tensor's belongs to its dialect.
  FactsId facts;
  std::span<const SizeId> dims;
  // All elements of a small integer or boolean tensor in row-major order, or none.
  std::span<const SizeId> elements;
  // Likewise for a small float tensor.
  std::span<const Real> reals;
  ElementRange range;
  SizeId count;  // Of the elements of a tensor whose rank is not known.
  // An open list that is a tensor cut along axis `tag` has that tensor as children[1], and the
  // length of every piece but the last as dims[1]. A tensor's hold the ranges of its columns.
  std::span<const ValueId> children;
  std::string_view text;

  // Derived by ValueTable::Intern, from this value and all beneath it.
  bool has_local_sizes = false;  // Mentions a parameter or a fresh size.
  bool has_unnamed = false;      // Holds an unknown that the engine would name.
  bool has_functions = false;
  bool has_signed_dims = false;  // The formula of one of its own dims may be negative.
  uint16_t depth = 0;
  uint32_t weight = 0;    // The number of values in it as a tree.
  ValueId without_facts;  // Invalid if there are no facts in it.
  // A hash of what no join changes. It tells apart the callables of one graph in a function set.
  uint64_t skeleton = 0;
};

constexpr bool IsList(const AbstractValue& value) {
  return value.kind == ValueKind::kList || value.kind == ValueKind::kOpenList;
}

// The engine refuses to build deeper or heavier values, so code that walks one may recurse.
inline constexpr int kMaxValueDepth = 200;
inline constexpr uint32_t kMaxValueWeight = 1 << 22;

}  // namespace anfer::analysis
