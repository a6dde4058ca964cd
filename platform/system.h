#pragma once

// All that anfer asks of the operating system. posix.cc and windows.cc implement it.
// Failures throw std::system_error.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace anfer::platform {

// A path in a std::string is UTF-8 on Windows, and the system's own bytes elsewhere. The standard
// library's conversions would use the ANSI code page of Windows.
std::filesystem::path PathOf(std::string_view text);
std::string TextOf(const std::filesystem::path& path);

inline std::string AbsoluteFolderOf(std::string_view path) {
  return TextOf(std::filesystem::absolute(PathOf(path)).parent_path());
}

// The absolute path of an existing file, with every link followed.
std::filesystem::path RealPath(const std::filesystem::path& path, std::error_code& error);
// Whether it names a device or a pipe.
bool IsDevice(const std::filesystem::path& path);

// An open file, pipe or device.
class File {
 public:
  static File StandardInput();
  static File StandardOutput();
  static File OpenToRead(const std::filesystem::path& path);
  static File OpenDevice(const std::filesystem::path& path);
  // A file beside `path` that is deleted when nothing uses it any more.
  static File CreateScratch(const std::filesystem::path& path);

  File(File&& other) noexcept
      : handle_(other.handle_), is_owned_(std::exchange(other.is_owned_, false)) {}
  ~File();

  // Nothing for a pipe or a device.
  std::optional<uint64_t> Size() const;
  // Returns how many bytes it read, which is 0 only at the end.
  size_t Read(std::span<char> bytes) const;
  void Write(std::string_view bytes) const;

  // The first `size` bytes, or null if they cannot be mapped. A mapping may outlive its file.
  std::shared_ptr<const char> Map(size_t size) const;
  // Appends `size` bytes to a scratch file, and maps them for writing.
  std::shared_ptr<char> Grow(size_t size) const;

 private:
  friend class Replacement;
  explicit File(intptr_t handle, bool is_owned = true) : handle_(handle), is_owned_(is_owned) {}

  intptr_t handle_;
  bool is_owned_;
};

// A new file that is to take the place of `target`, which need not exist and is no link. It leaves
// nothing behind unless it is committed.
class Replacement {
 public:
  // Throws if the target is anything but a regular file that may be written.
  explicit Replacement(const std::filesystem::path& target);
  Replacement(const Replacement&) = delete;
  ~Replacement();

  const File& file() const { return *file_; }
  // Waits until what was written is on the disk.
  void Sync() const;
  // Gives it a further name, which must be free. False if the file system has no hard links.
  bool LinkAs(const std::filesystem::path& other) const;
  // Whether there is an older file.
  bool replaces() const { return replaces_; }
  // The older file may be mapped, and its mappings stay as they are.
  void Commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path name_;  // Its own, until it takes the target's.
  std::optional<File> file_;
  bool replaces_ = false;
  bool has_name_ = true;
};

// Lets the system take back the whole pages among these bytes of a mapping for reading. They can
// still be read. `offset` is their distance from the mapping's start.
void ReleasePages(std::string_view bytes, size_t offset);

bool StandardErrorIsTerminal();

// Runs the program that the first word names in place of this one. Windows cannot.
[[noreturn]] void ReplaceProcess(std::vector<std::string> words);

// The arguments of main() after the program's name, as UTF-8. It also makes a Windows console
// show UTF-8.
std::vector<std::string> CommandLine(int count, char** words);

}  // namespace anfer::platform
