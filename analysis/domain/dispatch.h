#pragma once

#include <span>

#include "analysis/domain/value_draft.h"

namespace anfer::analysis {

// What `dispatch` makes of a callable. `table` is its pairs of functions, each of one graph.
inline ValueId Dispatched(ValueTable& values, ValueId callable, std::span<const ValueId> table) {
  const auto graph_at = [&](size_t at) { return values[values[table[at]].children[0]].tag; };
  ValueDraft draft(values[callable]);
  for (size_t at = 0; at < table.size() && draft.head.kind == ValueKind::kClosure; at += 2) {
    if (graph_at(at) != draft.head.tag) continue;
    draft.head.tag = graph_at(at + 1);
    return draft.InternIn(values);
  }
  return callable;
}

}  // namespace anfer::analysis
