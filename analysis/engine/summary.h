#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/domain/value_draft.h"
#include "analysis/rules/message.h"
#include "ir/id.h"

namespace anfer::analysis {

struct Summary;

// One function that a node calls. Primitives that a node names directly get none.
struct CallEdge {
  ir::NodeId node;
  ValueId callable;                 // As the caller sees it.
  ValueId key;                      // Of the callee; invalid for a primitive.
  const Summary* callee = nullptr;  // Null for a primitive.
  ValueId result;                   // In the caller's terms.
  SizeList actuals;                 // The caller's size for each parameter of the key, if known.
  bool is_conditional = false;      // The node can run without making this call.
  // If valid, a condition on the inputs' sizes under which alone the call is not made.
  ConditionId excuse;
};

// A condition that a node requires or assumes, in its context's terms.
struct RawClaim {
  enum class Kind : uint8_t { kRequirement, kAssumption };
  ir::NodeId node;
  ConditionId condition;
  Kind kind;
};

// A diagnostic whose sizes and values get their names only when it is shown.
struct Problem {
  enum class Kind : uint8_t {
    kMustFail,  // An error if every path leads here, else a warning.
    kError,
    kWarning,
  };
  Kind kind = Kind::kMustFail;
  ir::NodeId node;
  std::string code;
  std::string message;  // Each "{}" stands for the next of `sizes`, and then of `values`.
  std::vector<SizeId> sizes;
  std::vector<ValueId> values;
  std::vector<ir::NodeId> origins;  // Where each of `values` comes from, if that matters.

  template <typename SizeText, typename ValueText>
  std::string Text(const SizeText& size_text, const ValueText& value_text) const {
    std::vector<std::string> parts;
    parts.reserve(sizes.size() + values.size());
    for (const SizeId size : sizes) parts.push_back(size_text(size));
    for (const ValueId value : values) parts.push_back(value_text(value));
    return Filled(message, parts);
  }
};

// What the engine meets while it evaluates nodes.
struct Events {
  std::vector<CallEdge> calls;
  std::vector<RawClaim> claims;
  std::vector<Problem> problems;
};

// What is known of one context. Its sizes are formulas over the inputs' names, the key's parameters
// and the sizes that are fresh at the graph's nodes. Events are sorted by their nodes' slots.
struct Summary : Events {
  // A kClosure whose children are the graph's captures, then one argument for each parameter.
  ValueId key;
  ir::GraphId graph;
  // Its fresh sizes are pending. kFailed if a node must fail, kBottom if one never returns.
  ValueId result = kBottom;
  std::vector<ValueId> values;  // Of the parameters and applications by slot, then of the captures.
};

}  // namespace anfer::analysis
