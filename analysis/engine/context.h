#pragma once

#include <absl/container/inlined_vector.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "analysis/engine/summary.h"

namespace anfer::analysis {

class Frame;
class Recursion;

// A summary with the state of the work on it.
struct Context : Summary {
  Context(ValueId key, ir::GraphId graph, Context* root);
  ~Context();

  // Itself, unless this is a member that is private to a recursion.
  Context* root;
  uint32_t member = 0;           // Its number in the root's recursion.
  std::unique_ptr<Frame> frame;  // While it is being evaluated.

  // The rest is used by roots alone.
  std::unique_ptr<Recursion> recursion;  // From the first call that may come back here.
  std::atomic<bool> is_done = false;     // Then the summary never changes again.
  std::atomic<uint32_t> owners = 1;      // The caches that hold it.
  std::mutex mutex;                      // Guards `waiters`, and the setting of `is_done`.
  absl::InlinedVector<Context*, 1> waiters;
};

}  // namespace anfer::analysis
