#include "vm/backends.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "ir/suggestion.h"
#include "vm/segment.h"

namespace anfer::vm {
namespace {

// Entries hold their programs' weights, so a long-lived cache starts afresh past this many.
constexpr size_t kMaxEntries = 4096;

}  // namespace

Backends::Backends()
    : backends_{{"native", MakeNativeBackend()}, {"reference", MakeReferenceBackend()}} {}

void Backends::Register(const std::string& name, std::shared_ptr<const Backend> backend) {
  const std::lock_guard lock(mutex_);
  backends_[name] = std::move(backend);
}

std::shared_ptr<const Backend> Backends::Find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = backends_.find(name); found != backends_.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& entry : backends_) known.push_back(entry.first);
  throw ir::InputError("unknown-backend", {},
                       fmt::format("there is no back end '{}'{}; the back ends are {}", name,
                                   ir::DidYouMean(name, known), fmt::join(known, ", ")));
}

std::shared_ptr<const CompiledSegment> Backends::Convert(
    const std::shared_ptr<const Backend>& backend,
    const std::shared_ptr<const specialize::TypedModule>& segment, const std::string& target) {
  std::string key =
      fmt::format("{},{}:{}", static_cast<const void*>(backend.get()), target.size(), target) +
      Fingerprint(*segment);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = cache_.find(key); found != cache_.end()) return found->second.compiled;
  }
  // Not under the lock: converting may be slow, and may call back into the host.
  Entry entry{backend, segment, backend->Convert(segment, target)};
  const std::lock_guard lock(mutex_);
  if (cache_.size() >= kMaxEntries) cache_.clear();
  return cache_.try_emplace(std::move(key), std::move(entry)).first->second.compiled;
}

size_t Backends::CachedCount() const {
  const std::lock_guard lock(mutex_);
  return cache_.size();
}

void Backends::ClearCache() {
  const std::lock_guard lock(mutex_);
  cache_.clear();
}

}  // namespace anfer::vm
