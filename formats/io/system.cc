#include "formats/io/system.h"

#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "formats/io/mapping.h"
#include "formats/io/paths.h"
#include "ir/diagnostic.h"
#include "platform/system.h"

namespace anfer::formats::io {
namespace {

using platform::File;

constexpr size_t kChunkBytes = size_t{1} << 18;
// A smaller file is read sooner than it is mapped, and unmapping it would interrupt other threads.
constexpr size_t kLeastMappedBytes = size_t{1} << 18;

// Turns a failure of the system into an error that names the file.
template <typename Body>
auto Trying(std::string_view verb, const std::string& path, const Body& body) {
  try {
    return body();
  } catch (const std::system_error& error) {
    throw ir::InputError(fmt::format("cannot-{}", verb), {.file = path},
                         fmt::format("cannot {} the file: {}", verb, error.code().message()));
  }
}

Buffer ReadToEnd(const File& file, size_t expected = kChunkBytes) {
  // One byte more finds the end without growing.
  std::string bytes(expected + 1, '\0');
  for (size_t used = 0;;) {
    if (used == bytes.size()) bytes.resize(used + kChunkBytes);
    const size_t count = file.Read(std::span(bytes).subspan(used));
    used += count;
    if (count == 0) {
      bytes.resize(used);
      return Buffer::Own(std::move(bytes));
    }
  }
}

// Gathers small pieces, so that their number does not decide the number of system calls.
void WritePieces(const File& file, std::span<const std::string_view> pieces) {
  std::string pending;
  for (const std::string_view piece : pieces) {
    if (pending.size() + piece.size() > kChunkBytes) {
      file.Write(pending);
      pending.clear();
    }
    if (piece.size() > kChunkBytes) {
      for (size_t at = 0; at < piece.size(); at += Trail::kStride) {
        file.Write(piece.substr(at, Trail::kStride));
        GiveBack(piece.substr(at, Trail::kStride));
      }
    } else {
      pending += piece;
    }
  }
  file.Write(pending);
}

}  // namespace

Draft::Draft(const std::string& path, std::span<const std::string_view> pieces) : path_(path) {
  Trying("write", path_, [&] {
    file_ = std::make_unique<platform::Replacement>(FollowLinks(PathOf(path)));
    WritePieces(file_->file(), pieces);
    if (file_->replaces()) file_->Sync();
  });
}

Draft::~Draft() = default;

bool Draft::LinkAs(const std::string& path) const {
  Trying("write", path_, [&] { file_->Sync(); });
  return file_->LinkAs(PathOf(path));
}

void Draft::Commit() {
  Trying("write", path_, [&] { file_->Commit(); });
}

Buffer Buffer::Own(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

Buffer ReadFile(const std::string& path) {
  return Trying("read", path, [&] {
    if (path == "-") return ReadToEnd(File::StandardInput());
    const File file = File::OpenToRead(PathOf(path));
    const std::optional<uint64_t> size = file.Size();
    if (!size) return ReadToEnd(file);
    if (*size < kLeastMappedBytes) return ReadToEnd(file, *size);
    std::optional<Buffer> mapped = MapFile(file, *size);
    return mapped ? *std::move(mapped) : ReadToEnd(file);
  });
}

void WriteFile(const std::string& path, std::span<const std::string_view> pieces) {
  if (!IsStream(PathOf(path))) return Draft(path, pieces).Commit();
  Trying("write", path, [&] {
    WritePieces(path == "-" ? File::StandardOutput() : File::OpenDevice(PathOf(path)), pieces);
  });
}

}  // namespace anfer::formats::io
