#pragma once

// A module lists every primitive that its nodes apply, and few others. So a pass can often tell
// from this short list that it has no work.

#include "ir/module.h"

namespace anfer::optimizer {

template <typename Test>
bool ListsPrimitive(const ir::Module& module, const Test& test) {
  for (ir::PrimitiveId id{0}; id.index < module.primitive_count(); ++id.index) {
    if (test(module[id])) return true;
  }
  return false;
}

inline bool Lists(const ir::Module& module, ir::Builtin builtin) {
  return ListsPrimitive(module, [&](const ir::Primitive& each) { return each.builtin == builtin; });
}

inline bool Lists(const ir::Module& module, ir::OpId id) {
  return ListsPrimitive(module, [&](const ir::Primitive& each) { return each.id == id; });
}

inline bool ListsEffects(const ir::Module& module) {
  return ListsPrimitive(
      module, [](const ir::Primitive& each) { return ir::EffectsOf(each) != ir::Effects::kNone; });
}

}  // namespace anfer::optimizer
