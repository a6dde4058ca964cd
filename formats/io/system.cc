#include "formats/io/system.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "formats/io/mapping.h"
#include "formats/io/paths.h"
#include "ir/diagnostic.h"

namespace anfer::formats::io {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 18;
// A smaller file is read sooner than it is mapped, and unmapping it would interrupt other threads.
constexpr size_t kLeastMappedBytes = size_t{1} << 18;

[[noreturn]] void Fail(std::string_view verb, const std::string& path, int error = errno) {
  throw ir::InputError(
      fmt::format("cannot-{}", verb), {.file = path},
      fmt::format("cannot {} the file: {}", verb, std::generic_category().message(error)));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

Buffer ReadToEnd(int file, const std::string& path, size_t expected = kChunkBytes) {
  // One byte more finds the end without growing.
  std::string bytes(expected + 1, '\0');
  for (size_t used = 0;;) {
    if (used == bytes.size()) bytes.resize(used + kChunkBytes);
    const ssize_t count = read(file, bytes.data() + used, bytes.size() - used);
    if (count < 0 && errno != EINTR) Fail("read", path);
    if (count > 0) used += count;
    if (count == 0) {
      bytes.resize(used);
      return Buffer::Own(std::move(bytes));
    }
  }
}

void WriteAll(int file, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) Fail("write", path);
    if (count > 0) bytes.remove_prefix(count);
  }
}

// Gathers small pieces, so that their number does not decide the number of system calls.
void WritePieces(int file, std::span<const std::string_view> pieces, const std::string& path) {
  std::string pending;
  for (const std::string_view piece : pieces) {
    if (pending.size() + piece.size() > kChunkBytes) {
      WriteAll(file, pending, path);
      pending.clear();
    }
    if (piece.size() > kChunkBytes) {
      for (size_t at = 0; at < piece.size(); at += Trail::kStride) {
        WriteAll(file, piece.substr(at, Trail::kStride), path);
        GiveBack(piece.substr(at, Trail::kStride));
      }
    } else {
      pending += piece;
    }
  }
  WriteAll(file, pending, path);
}

// A file that has no name until it is complete, so that even a killed process leaves nothing.
int OpenUnnamed([[maybe_unused]] const std::filesystem::path& folder) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) {
    return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  }
#endif
  return -1;
}

}  // namespace

struct Draft::File {
  explicit File(const std::string& path)
      : path(path),
        target(FollowLinks(path)),
        name(FolderOf(target) / fmt::format(".anfer-{}-{:08x}", getpid(), std::random_device()())),
        unnamed(OpenUnnamed(FolderOf(target))),
        descriptor(unnamed >= 0
                       ? unnamed
                       : open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)) {
    if (descriptor.get() < 0) Fail("write", path);
  }
  ~File() { unlink(name.c_str()); }

  bool LinkAs(const std::filesystem::path& other) const {
    const std::string own = unnamed >= 0 ? fmt::format("/proc/self/fd/{}", unnamed) : name.string();
    return linkat(AT_FDCWD, own.c_str(), AT_FDCWD, other.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

  void Sync() const {
    if (fsync(descriptor.get()) != 0 && errno != EINVAL) Fail("write", path);
  }

  const std::string path;
  const std::filesystem::path target;
  const std::filesystem::path name;  // Its own, until it takes the target's.
  const int unnamed;
  const Descriptor descriptor;
};

Draft::Draft(const std::string& path, std::span<const std::string_view> pieces) {
  struct stat old {};
  const bool replaces = stat(path.c_str(), &old) == 0;
  if (!replaces && errno != ENOENT) Fail("write", path);
  if (replaces && !S_ISREG(old.st_mode))
    Fail("write", path, S_ISDIR(old.st_mode) ? EISDIR : EEXIST);
  if (replaces && access(path.c_str(), W_OK) != 0) Fail("write", path);
  file_ = std::make_unique<File>(path);
  WritePieces(file_->descriptor.get(), pieces, path);
  if (!replaces) return;
  // Some file systems have no permissions to keep.
  static_cast<void>(fchmod(file_->descriptor.get(), old.st_mode & 0777));
  file_->Sync();
}

Draft::~Draft() = default;

bool Draft::LinkAs(const std::string& path) const {
  file_->Sync();
  return file_->LinkAs(path);
}

void Draft::Commit() {
  if ((file_->unnamed >= 0 && !file_->LinkAs(file_->name)) ||
      rename(file_->name.c_str(), file_->target.c_str()) != 0) {
    Fail("write", file_->path);
  }
}

Buffer Buffer::Own(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

Buffer ReadFile(const std::string& path) {
  if (path == "-") return ReadToEnd(STDIN_FILENO, path);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) Fail("read", path);
  if (!S_ISREG(status.st_mode)) return ReadToEnd(file.get(), path);
  const size_t size = status.st_size;
  if (size < kLeastMappedBytes) return ReadToEnd(file.get(), path, size);
  std::optional<Buffer> mapped = MapFile(file.get(), size);
  return mapped ? *std::move(mapped) : ReadToEnd(file.get(), path);
}

void WriteFile(const std::string& path, std::span<const std::string_view> pieces) {
  if (path == "-") return WritePieces(STDOUT_FILENO, pieces, path);
  if (!IsStream(path)) return Draft(path, pieces).Commit();
  const Descriptor device(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (device.get() < 0) Fail("write", path);
  WritePieces(device.get(), pieces, path);
}

}  // namespace anfer::formats::io
