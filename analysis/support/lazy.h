#pragma once

#include <mutex>
#include <optional>

namespace anfer::analysis {

// A value that is worked out once, by the first thread that asks for it. If that throws, the next
// one tries again.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& Get(Make make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace anfer::analysis
