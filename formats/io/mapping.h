#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "formats/io/system.h"

namespace anfer::formats::io {

// The open file's first `size` bytes, mapped for reading.
std::optional<Buffer> MapFile(const platform::File& file, size_t size);

// Lets the system take back the pages of these bytes, if they lie in a mapped file. They can still
// be read. All other memory is left alone.
void GiveBack(std::string_view bytes);

// Follows a reader that skips through a file, and gives back the pages behind it. The system maps
// megabytes around each byte that is touched, so reading only the headers of the weights would
// otherwise make half of them resident.
class Trail {
 public:
  // Nothing is given back of fewer bytes than this.
  static constexpr ptrdiff_t kStride = ptrdiff_t{32} << 20;

  explicit Trail(std::string_view bytes) : kept_(bytes.data()) {}

  void Reach(const char* position) {
    if (position - kept_ >= kStride) GiveBack({std::exchange(kept_, position), position});
  }

 private:
  const char* kept_;
};

}  // namespace anfer::formats::io
