#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "analysis/symbolic/algebra.h"
#include "ir/hash_tables.h"
#include "optimizer/constant_folder.h"

namespace anfer::optimizer {

// A set of ways in which a rewritten program may differ from the original.
enum class Licence : uint8_t {
  kExact = 0,       // The same results, and the same runs fail.
  kRounding = 1,    // Floats may round differently, and a zero may change its sign.
  kMaySucceed = 2,  // A run that failed at the rewritten node may now succeed.
  kAny = 3,
};
constexpr Licence operator|(Licence a, Licence b) {
  return static_cast<Licence>(static_cast<uint8_t>(a) | static_cast<uint8_t>(b));
}
constexpr bool Covers(Licence granted, Licence needed) { return (granted | needed) == granted; }

// The version of each domain's operator set that a model imports.
using Opsets = std::map<std::string, int, std::less<>>;
// Nodes of a model's file, each by the address of the label in its location.
using HeldNodes = ir::HashSet<const char*>;

// What the rules must know of a program that will be written as an ONNX model.
struct ModelTarget {
  Opsets opsets;          // New nodes are written for these.
  const HeldNodes& held;  // Nodes that something outside the graph names.
  const ConstantFolder& folder;
  // How many bytes a folded constant may have beyond those that it replaces.
  int64_t max_growth;
  // The bytes that folding may still read and write.
  int64_t fold_budget;
  // Knows what the rules may rely on beyond the program's facts.
  std::optional<analysis::Algebra> algebra;
};

struct RewriteOptions {
  Licence licence = Licence::kExact;
  // For a caller that shares memory with the program, as Python does: a result that had memory of
  // its own must not become a view of an argument.
  bool keeps_results_fresh = false;
  ModelTarget* model = nullptr;  // Null for a program that will run on the VM.
  // Whether the rules also see a model's unknown operators. A user's rules may know them.
  bool offers_unknown_operators = false;
};

}  // namespace anfer::optimizer
