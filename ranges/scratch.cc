#include "ranges/scratch.h"

#include <system_error>

#include "platform/system.h"
#include "ranges/errors.h"

namespace anfer::ranges {
namespace {

std::shared_ptr<const platform::File> ScratchFileBeside(const std::string& path) {
  try {
    return std::make_shared<platform::File>(
        platform::File::CreateScratch(platform::PathOf(ResolvePath(path))));
  } catch (const std::system_error&) {
    return nullptr;
  }
}

}  // namespace

Scratch::Scratch(const std::string& path) : path_(path), file_(ScratchFileBeside(path)) {}

std::shared_ptr<char> Scratch::Allocate(size_t size) {
  // A process may have only so many mappings.
  constexpr size_t kLeastMapped = 1 << 20;
  if (!file_ || size < kLeastMapped) return {new char[size], std::default_delete<char[]>()};
  try {
    return file_->Grow(size);
  } catch (const std::system_error& error) {
    Refuse("cannot-write", "no room for the weights: " + error.code().message(), path_);
  }
}

}  // namespace anfer::ranges
