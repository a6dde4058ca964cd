#pragma once

#include <cstdint>
#include <string_view>

#include "analysis/symbolic/size_id.h"

namespace anfer::analysis {

// A name in a formula. Every field is part of its identity.
struct Symbol {
  enum class Kind : uint8_t {
    kInput,      // Named by the program's inputs; means the same in every context.
    kParameter,  // The `index`th local size of a context's key.
    kFresh,      // The `index`th size that first became known at `site`, in one context.
  };
  // The site of the fresh sizes in a memoised or summarised result, until a node instantiates them.
  static constexpr uint32_t kPendingSite = UINT32_MAX;

  Kind kind = Kind::kInput;
  // A tensor's element, which may lie anywhere within `bounds`, so arithmetic on it may wrap.
  // Formulas over other symbols count things in memory, and are taken to fit in int64.
  bool is_data = false;
  uint32_t site = 0;
  uint32_t index = 0;
  Interval bounds = {0, Interval::kNoUpper};
  SizeId at_most;         // A formula that the symbol never exceeds, if one is known.
  std::string_view name;  // Of an input; for a fresh size, the stem of its name: "nonzero_count".

  friend bool operator==(const Symbol&, const Symbol&) = default;
};

}  // namespace anfer::analysis
