#include "analysis/engine/context_cache.h"

#include "analysis/engine/frame.h"
#include "analysis/engine/recursion.h"
#include "analysis/support/hash.h"

namespace anfer::analysis {

Context::Context(ValueId key, ir::GraphId graph, Context* root)
    : Summary{{}, key, graph}, root(root != nullptr ? root : this) {}

Context::~Context() = default;

ContextCache::~ContextCache() {
  entries_.ForEach([](const Entry& entry) {
    if (entry.context->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete entry.context;
  });
}

void ContextCache::Share(Context& root) {
  entries_.Intern(
      Mix(0, root.key.index), [&](const Entry& entry) { return entry.key == root.key; },
      [&](ir::Arena&) {
        root.owners.fetch_add(1, std::memory_order_relaxed);
        return Entry{root.key, &root};
      });
}

std::pair<Context*, bool> ContextCache::FindOrAdd(ValueId key, ir::GraphId graph) {
  const uint64_t hash = Mix(0, key.index);
  const auto matches = [&](const Entry& entry) { return entry.key == key; };
  if (const std::optional<uint32_t> found = entries_.Find(hash, matches)) {
    return {entries_[*found].context, false};
  }
  auto fresh = std::make_unique<Context>(key, graph, nullptr);
  const uint32_t index = entries_.Intern(hash, matches, [&](ir::Arena&) {
    return Entry{key, fresh.release()};
  });
  return {entries_[index].context, fresh == nullptr};
}

}  // namespace anfer::analysis
