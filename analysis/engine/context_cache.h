#pragma once

#include <utility>

#include "analysis/engine/context.h"
#include "analysis/support/intern_table.h"

namespace anfer::analysis {

// The roots of one program, by key.
//
// Invariant: a finished entry depends on its key alone, never on the caller, the thread or the
// order of requests. Estimates inside a recursion therefore stay private to its root.
//
// Thread-safe.
class ContextCache {
 public:
  ContextCache() = default;
  ContextCache(const ContextCache&) = delete;
  ContextCache& operator=(const ContextCache&) = delete;
  ~ContextCache();

  // The key's context, and whether this call made it: then the caller must get it evaluated.
  std::pair<Context*, bool> FindOrAdd(ValueId key, ir::GraphId graph);
  // Adds a finished root of another cache, under a key that is new here.
  void Share(Context& root);

 private:
  struct Entry {
    ValueId key;
    Context* context;  // Owned, with the other caches that hold it.
  };
  InternTable<Entry> entries_;
};

}  // namespace anfer::analysis
