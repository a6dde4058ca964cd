#include "formats/io/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace anfer::formats::io {
namespace {

// The files that are mapped now: their ends by their starts.
struct Mappings {
  std::mutex mutex;
  std::map<char*, const char*, std::less<>> ends;
};

// Never destroyed, since a host's static objects may own buffers.
Mappings& AllMappings() {
  static auto* const mappings = new Mappings;
  return *mappings;
}

}  // namespace

std::optional<Buffer> MapFile(int file, size_t size) {
  Mappings& mappings = AllMappings();
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  char* start = static_cast<char*>(mapped);
  std::shared_ptr<void> owner(start, [size, &mappings](char* mapping) {
    const std::lock_guard lock(mappings.mutex);
    mappings.ends.erase(mapping);
    munmap(mapping, size);
  });
  const std::lock_guard lock(mappings.mutex);
  mappings.ends.emplace(start, start + size);
  return Buffer{{start, size}, std::move(owner)};
}

void GiveBack(std::string_view bytes) {
  const char* from = bytes.data();
  const char* end = from + bytes.size();
  Mappings& mappings = AllMappings();
  const std::lock_guard lock(mappings.mutex);
  auto found = mappings.ends.upper_bound(from);
  if (found == mappings.ends.begin() || std::less<>()((--found)->second, end)) return;
  const ptrdiff_t page = sysconf(_SC_PAGESIZE);
  char* first = found->first + (from - found->first) / page * page;
  madvise(first, (end - first) / page * page, MADV_DONTNEED);
}

}  // namespace anfer::formats::io
