#pragma once

// The dialects that the program is linked with. Each layer reaches its tables for them only through
// its own linked.h, and api/core/ replaces the definitions to leave them all out.

#include <span>

#include "ir/registry.h"
#include "ir/signature.h"

namespace anfer::ir {

struct DialectSet {
  std::span<const Dialect* const> dialects;
  // The signatures of one operator are next to each other, in order of version.
  std::span<const Signature> standard_signatures;
  std::span<const Signature> runtime_signatures;
};

// All but the builtins.
DialectSet LinkedDialects();

}  // namespace anfer::ir
