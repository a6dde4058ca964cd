#pragma once

// Keys and results in canonical form, so that calls that differ only in names share a summary.

#include <optional>
#include <span>
#include <string>

#include "analysis/domain/join.h"
#include "analysis/domain/renaming.h"
#include "ir/module.h"

namespace anfer::analysis {

struct CallKey {
  ValueId key;
  SizeList actuals;  // What each parameter of the key stands for in the call.
};

// Renames local sizes to parameters, by first occurrence. They keep their constant bounds.
CallKey CanonicalKey(const Domain& domain, ValueId call);

// Replaces sizes and integers by parameters, so that few keys are left to a graph.
CallKey GeneralKey(const Domain& domain, ValueId call);

// A key that covers `earlier` and the call. Nothing if they cannot be joined.
std::optional<CallKey> WidenedKey(const Domain& domain, ValueId earlier, const CallKey& call,
                                  Joiner::Mode mode);

// Renames a result's fresh sizes to pending ones, by first occurrence.
ValueId ExportedResult(const Domain& domain, ValueId result);

// A result that covers two exported ones; invalid if they cannot be joined.
ValueId WidenedResult(const Domain& domain, ValueId earlier, ValueId later);

// Which argument of a call each parameter gets.
struct ArgumentBinding {
  static constexpr uint32_t kDefault = UINT32_MAX;
  absl::InlinedVector<uint32_t, 6> sources;
  std::string fault;  // Empty if the call fits.
};

ArgumentBinding BindArguments(const ValueTable& values, const ir::Module& module, ir::GraphId graph,
                              std::span<const ValueId> arguments);

}  // namespace anfer::analysis
