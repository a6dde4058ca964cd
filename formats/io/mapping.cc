#include "formats/io/mapping.h"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "platform/system.h"

namespace anfer::formats::io {
namespace {

// The files that are mapped now: their ends by their starts.
struct Mappings {
  std::mutex mutex;
  std::map<const char*, const char*, std::less<>> ends;
};

// Never destroyed, since a host's static objects may own buffers.
Mappings& AllMappings() {
  static auto* const mappings = new Mappings;
  return *mappings;
}

}  // namespace

std::optional<Buffer> MapFile(const platform::File& file, size_t size) {
  Mappings& mappings = AllMappings();
  std::shared_ptr<const char> mapping = file.Map(size);
  if (mapping == nullptr) return std::nullopt;
  const char* start = mapping.get();
  std::shared_ptr<const void> owner(start, [mapping, &mappings](const char* first) mutable {
    const std::lock_guard lock(mappings.mutex);
    mappings.ends.erase(first);
    mapping.reset();
  });
  const std::lock_guard lock(mappings.mutex);
  mappings.ends.emplace(start, start + size);
  return Buffer{{start, size}, std::move(owner)};
}

void GiveBack(std::string_view bytes) {
  const char* from = bytes.data();
  Mappings& mappings = AllMappings();
  const std::lock_guard lock(mappings.mutex);
  auto found = mappings.ends.upper_bound(from);
  if (found == mappings.ends.begin() || std::less<>()((--found)->second, from + bytes.size()))
    return;
  platform::ReleasePages(bytes, from - found->first);
}

}  // namespace anfer::formats::io
