#pragma once

// Whole files. Failures throw ir::InputError, naming the path and the cause.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace anfer::platform {
class File;
class Replacement;
}  // namespace anfer::platform

namespace anfer::formats::io {

// Bytes, and what keeps them alive. Without an owner, that is the caller's business.
struct Buffer {
  std::string_view bytes;
  std::shared_ptr<const void> owner;

  static Buffer Own(std::string bytes);
};

// Maps a large file, so that only the parts that are looked at are read. Small files and pipes are
// read to their end, and "-" is standard input.
Buffer ReadFile(const std::string& path);

// Replaces the file by the concatenation of `pieces`, whole or not at all. A symbolic link is
// followed, a device or pipe is written directly, and "-" is standard output.
void WriteFile(const std::string& path, std::span<const std::string_view> pieces);
inline void WriteFile(const std::string& path, std::string_view bytes) {
  WriteFile(path, std::span(&bytes, 1));
}

// A complete file that waits to replace the one at `path`. It leaves nothing unless committed.
class Draft {
 public:
  Draft(const std::string& path, std::span<const std::string_view> pieces);
  ~Draft();

  // Gives it a further name, which must be free. False if the file system has no hard links.
  bool LinkAs(const std::string& path) const;
  void Commit();

 private:
  std::string path_;
  std::unique_ptr<platform::Replacement> file_;
};

}  // namespace anfer::formats::io
