#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "platform/compiler.h"

namespace anfer::formats::onnx {

// Fetches the bytes in front of a walk through a long message. The walk learns where a field is
// only from the one before, so the processor cannot guess, and would wait for memory at each.
class ReadAhead {
 public:
  explicit ReadAhead(std::string_view message) : message_(message) {}

  // `position` lies in the message.
  void Reach(const char* position) {
    const auto at = static_cast<size_t>(position - message_.data());
    const size_t goal = std::min(at + kDistance, message_.size());
    for (fetched_ = std::max(fetched_, at); fetched_ < goal; fetched_ += kCacheLine) {
      platform::Prefetch(message_.data() + fetched_);
    }
  }

 private:
  static constexpr size_t kDistance = 1536;
  static constexpr size_t kCacheLine = 64;

  std::string_view message_;
  size_t fetched_ = 0;
};

}  // namespace anfer::formats::onnx
