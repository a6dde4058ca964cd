#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "vm/backend.h"

namespace anfer::vm {

// Back ends by name, and the segments that they have converted. Thread-safe.
class Backends {
 public:
  // Knows "native" and "reference".
  Backends();

  // Replaces a back end of the same name.
  void Register(const std::string& name, std::shared_ptr<const Backend> backend);
  // Throws ir::InputError, listing the known names.
  std::shared_ptr<const Backend> Find(const std::string& name) const;

  // Keyed by the segment's content, the back end and the target, so no entry goes stale.
  std::shared_ptr<const CompiledSegment> Convert(
      const std::shared_ptr<const Backend>& backend,
      const std::shared_ptr<const specialize::TypedModule>& segment, const std::string& target);
  size_t CachedCount() const;
  void ClearCache();

 private:
  // It keeps alive all that its key mentions by address.
  struct Entry {
    std::shared_ptr<const Backend> backend;
    std::shared_ptr<const specialize::TypedModule> segment;
    std::shared_ptr<const CompiledSegment> compiled;
  };

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Backend>> backends_;
  std::unordered_map<std::string, Entry> cache_;
};

}  // namespace anfer::vm
