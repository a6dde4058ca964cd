#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace anfer::platform {
class File;
}

namespace anfer::ranges {

// Memory for converted weights. If it lies in a file, the system can take it back at any time, so
// that a model may be larger than the machine's memory.
class Scratch {
 public:
  Scratch() = default;  // On the heap.
  // In a nameless file of the folder of `path`, or on the heap if none can be made there.
  explicit Scratch(const std::string& path);

  // It may outlive this object. Throws Error if the disk is full.
  std::shared_ptr<char> Allocate(size_t size);

 private:
  std::string path_;
  std::shared_ptr<const platform::File> file_;
};

}  // namespace anfer::ranges
