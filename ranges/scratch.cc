#include "ranges/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "ranges/errors.h"

namespace anfer::ranges {

Scratch::Scratch(const std::string& path) : path_(path) {
  std::string name = ResolvePath(path) + ".XXXXXX";
  file_ = mkstemp(name.data());
  if (file_ >= 0) unlink(name.c_str());
}

Scratch::~Scratch() {
  if (file_ >= 0) close(file_);
}

std::shared_ptr<char> Scratch::Allocate(size_t size) {
  // A process may have only so many mappings.
  constexpr size_t kLeastMapped = 1 << 20;
  if (file_ < 0 || size < kLeastMapped) return {new char[size], std::default_delete<char[]>()};
  // Without blocks of its own, a write to the mapping could end the program.
  int error = posix_fallocate(file_, used_, static_cast<int64_t>(size));
  void* start = error != 0 ? MAP_FAILED
                           : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_, used_);
  if (start == MAP_FAILED) {
    if (error == 0) error = errno;
    Refuse("cannot-write", "no room for the weights: " + std::generic_category().message(error),
           path_);
  }
  const int64_t page = sysconf(_SC_PAGESIZE);
  used_ += (static_cast<int64_t>(size) + page - 1) / page * page;
  return {static_cast<char*>(start), [size](char* mapping) { munmap(mapping, size); }};
}

}  // namespace anfer::ranges
