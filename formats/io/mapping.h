#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "formats/io/system.h"

namespace anfer::formats::io {

// The open file's first `size` bytes, mapped for reading.
std::optional<Buffer> MapFile(int file, size_t size);

// Follows a reader that skips through a mapped file, and gives back the pages behind it. The system
// maps megabytes around each byte that is touched, so reading only the headers of the weights would
// otherwise make half of them resident. It leaves all other memory alone.
class Trail {
 public:
  // Nothing is given back of fewer bytes than this.
  static constexpr ptrdiff_t kStride = ptrdiff_t{32} << 20;

  explicit Trail(std::string_view bytes) : kept_(bytes.data()) {}

  void Reach(const char* position) {
    if (position - kept_ >= kStride) Release(position);
  }

 private:
  void Release(const char* position);

  const char* kept_;
};

}  // namespace anfer::formats::io
