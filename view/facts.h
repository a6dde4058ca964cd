#pragma once

// What the page shows on request.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "anfer/batching.h"
#include "anfer/view.h"

namespace anfer::view {

// The facts of one domain, as text.
struct ShownFacts {
  struct OfValue {
    std::string text;
    bool is_flagged = false;  // The page draws attention to it.
  };

  std::string verdict;  // A sentence. Without values, it says why there are none.
  std::vector<NodeNote> findings;
  std::vector<NodeNote> assumptions;
  std::map<uint32_t, OfValue> values;  // By NodeView::id. They hold in all of a value's contexts.
};

ShownFacts BatchFacts(const Result& result, const ViewOptions& options);
ShownFacts RangeFacts(const Result& result, const ViewOptions& options);

}  // namespace anfer::view
