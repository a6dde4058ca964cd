#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/dtype.h"

namespace anfer::ir {

// One axis of a declared type, as its author wrote it.
struct Dim {
  enum class Kind : uint8_t {
    kUnknown,  // Unrelated to every other size.
    kNumber,
    kName,     // Opaque, whatever characters it holds.
    kFormula,  // Text for the analysis to parse.
  };
  Kind kind = Kind::kUnknown;
  int64_t number = 0;
  std::string text;

  friend bool operator==(const Dim&, const Dim&) = default;
};

// A type that a program declares: of an entry's parameter, or as a hint. Inferred types are the
// analysis's abstract values and never stand in the IR.
struct Type {
  enum class Kind : uint8_t {
    kAny,
    kScalar,
    kTensor,
    kSparseTensor,
    kTuple,      // Of `children`.
    kList,       // Of any number of children[0].
    kOptional,   // children[0] or nothing.
    kMap,        // From `dtype` to children[0].
    kReference,  // To children[0].
  };
  Kind kind = Kind::kAny;
  DType dtype = DType::kUnknown;
  bool has_rank = false;
  std::vector<Dim> dims;
  std::vector<Type> children;

  friend bool operator==(const Type&, const Type&) = default;
};

// Readers refuse deeper types, so code that walks one may recurse.
inline constexpr int kMaxTypeDepth = 32;

}  // namespace anfer::ir
