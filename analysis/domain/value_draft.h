#pragma once

#include <absl/container/inlined_vector.h>

#include "analysis/domain/value_table.h"

namespace anfer::analysis {

using SizeList = absl::InlinedVector<SizeId, 6>;
using ValueList = absl::InlinedVector<ValueId, 6>;

// An editable copy of a value.
struct ValueDraft {
  explicit ValueDraft(const AbstractValue& value)
      : head(value),
        dims(value.dims.begin(), value.dims.end()),
        elements(value.elements.begin(), value.elements.end()),
        reals(value.reals.begin(), value.reals.end()),
        children(value.children.begin(), value.children.end()) {}

  void ForgetContents() {
    elements.clear();
    reals.clear();
    head.range = {};
    head.count = {};
    head.facts = {};
  }

  ValueId InternIn(ValueTable& values) {
    head.dims = dims;
    head.elements = elements;
    head.reals = reals;
    head.children = children;
    return values.Intern(head);
  }

  AbstractValue head;  // Its spans are ignored.
  SizeList dims;
  SizeList elements;
  absl::InlinedVector<Real, 1> reals;
  ValueList children;
};

}  // namespace anfer::analysis
