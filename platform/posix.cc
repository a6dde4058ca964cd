#ifndef _WIN32

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "platform/process.h"
#include "platform/system.h"

namespace anfer::platform {
namespace {

namespace fs = std::filesystem;

// macOS refuses to read or write more than INT_MAX bytes at once.
constexpr size_t kMostBytesAtOnce = size_t{1} << 30;

[[noreturn]] void Fail(int error = errno) {
  throw std::system_error(error, std::generic_category());
}

int Checked(int descriptor) {
  if (descriptor < 0) Fail();
  return descriptor;
}

size_t PageSize() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

// A file that has no name until it is complete, so that even a killed process leaves nothing.
int OpenUnnamed([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) {
    return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  }
#endif
  return -1;
}

// Without blocks of its own, a write to a mapping could end the program.
void ReserveBlocks(int file, off_t start, off_t size) {
#ifdef __APPLE__
  fstore_t request{};
  request.fst_flags = F_ALLOCATEALL;
  request.fst_posmode = F_PEOFPOSMODE;
  request.fst_length = size;
  if (fcntl(file, F_PREALLOCATE, &request) == -1 || ftruncate(file, start + size) != 0) Fail();
#else
  if (const int error = posix_fallocate(file, start, size); error != 0) Fail(error);
#endif
}

}  // namespace

fs::path PathOf(std::string_view text) { return text; }
std::string TextOf(const fs::path& path) { return path.native(); }

fs::path RealPath(const fs::path& path, std::error_code& error) {
  return fs::canonical(path, error);
}

bool IsDevice(const fs::path& path) {
  std::error_code missing;
  return fs::is_other(path, missing);
}

File File::StandardInput() { return File(STDIN_FILENO, /*is_owned=*/false); }
File File::StandardOutput() { return File(STDOUT_FILENO, /*is_owned=*/false); }

File File::OpenToRead(const fs::path& path) {
  return File(Checked(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
}

File File::OpenDevice(const fs::path& path) {
  return File(Checked(open(path.c_str(), O_WRONLY | O_CLOEXEC)));
}

File File::CreateScratch(const fs::path& path) {
  std::string name = path.native() + ".XXXXXX";
  File file(Checked(mkstemp(name.data())));
  unlink(name.c_str());
  return file;
}

File::~File() {
  if (is_owned_) close(static_cast<int>(handle_));
}

std::optional<uint64_t> File::Size() const {
  struct stat status {};
  if (fstat(static_cast<int>(handle_), &status) != 0) Fail();
  return S_ISREG(status.st_mode) ? std::optional<uint64_t>(status.st_size) : std::nullopt;
}

size_t File::Read(std::span<char> bytes) const {
  for (;;) {
    const ssize_t count =
        read(static_cast<int>(handle_), bytes.data(), std::min(bytes.size(), kMostBytesAtOnce));
    if (count >= 0) return count;
    if (errno != EINTR) Fail();
  }
}

void File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        write(static_cast<int>(handle_), bytes.data(), std::min(bytes.size(), kMostBytesAtOnce));
    if (count < 0 && errno != EINTR) Fail();
    if (count > 0) bytes.remove_prefix(count);
  }
}

std::shared_ptr<const char> File::Map(size_t size) const {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, static_cast<int>(handle_), 0);
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<char*>(start), [size](char* mapping) { munmap(mapping, size); }};
}

std::shared_ptr<char> File::Grow(size_t size) const {
  const auto file = static_cast<int>(handle_);
  const auto offset = static_cast<off_t>(Size().value_or(0));
  const size_t page = PageSize();
  ReserveBlocks(file, offset, static_cast<off_t>((size + page - 1) / page * page));
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (start == MAP_FAILED) Fail();
  return {static_cast<char*>(start), [size](char* mapping) { munmap(mapping, size); }};
}

Replacement::Replacement(const fs::path& target) : target_(target) {
  struct stat old {};
  replaces_ = lstat(target.c_str(), &old) == 0;
  if (!replaces_ && errno != ENOENT) Fail();
  if (replaces_ && S_ISLNK(old.st_mode)) Fail(ELOOP);
  if (replaces_ && !S_ISREG(old.st_mode)) Fail(S_ISDIR(old.st_mode) ? EISDIR : EEXIST);
  if (replaces_ && access(target.c_str(), W_OK) != 0) Fail();
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  name_ = folder /
          (".anfer-" + std::to_string(getpid()) + "-" + std::to_string(std::random_device()()));
  int file = OpenUnnamed(folder);
  has_name_ = file < 0;
  if (has_name_) file = open(name_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  file_.emplace(File(Checked(file)));
  // Some file systems have no permissions to keep.
  if (replaces_) static_cast<void>(fchmod(file, old.st_mode & 0777));
}

Replacement::~Replacement() {
  if (has_name_) unlink(name_.c_str());
}

void Replacement::Sync() const {
  if (fsync(static_cast<int>(file_->handle_)) != 0 && errno != EINVAL) Fail();
}

bool Replacement::LinkAs(const fs::path& other) const {
  const std::string own =
      has_name_ ? name_.native() : "/proc/self/fd/" + std::to_string(file_->handle_);
  return linkat(AT_FDCWD, own.c_str(), AT_FDCWD, other.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void Replacement::Commit() {
  if (!has_name_ && !LinkAs(name_)) Fail();
  has_name_ = true;
  if (rename(name_.c_str(), target_.c_str()) != 0) Fail();
}

void ReleasePages(std::string_view bytes, size_t offset) {
  const size_t page = PageSize();
  const size_t before = offset % page;
  madvise(const_cast<char*>(bytes.data()) - before, (before + bytes.size()) / page * page,
          MADV_DONTNEED);
}

void* FindSymbol(const std::string& library, const std::string& name) {
  void* handle = library.empty() ? nullptr : dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  return handle != nullptr ? dlsym(handle, name.c_str()) : nullptr;
}

void PreferLargePages([[maybe_unused]] std::span<std::byte> memory) {
#ifdef MADV_HUGEPAGE
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skipped = page - reinterpret_cast<uintptr_t>(memory.data()) % page;
  if (memory.size() > skipped)
    madvise(memory.data() + skipped, memory.size() - skipped, MADV_HUGEPAGE);
#endif
}

bool StandardErrorIsTerminal() { return isatty(STDERR_FILENO) == 1; }

void ReplaceProcess(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  Fail();
}

std::vector<std::string> CommandLine(int count, char** words) {
  return {words + std::min(count, 1), words + count};
}

}  // namespace anfer::platform

#endif
