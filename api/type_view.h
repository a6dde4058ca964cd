#pragma once

#include "analysis/domain/value_table.h"
#include "anfer/type_view.h"

namespace anfer::detail {

struct TypeViewAccess {
  static TypeView ViewOf(const analysis::ValueTable& values, analysis::ValueId id) {
    TypeView view;
    view.table_ = &values;
    view.id_ = id.index;
    return view;
  }

  // Null for a view that was made without a table.
  static const analysis::ValueTable* TableOf(const TypeView& view) {
    return static_cast<const analysis::ValueTable*>(view.table_);
  }
  static const analysis::AbstractValue& ValueOf(const TypeView& view) {
    static constexpr analysis::AbstractValue kAnything = {.kind = analysis::ValueKind::kUnknown};
    return view.table_ == nullptr ? kAnything : (*TableOf(view))[analysis::ValueId{view.id_}];
  }
};

}  // namespace anfer::detail
