#pragma once

#include <filesystem>
#include <system_error>

namespace anfer::formats::io {

// Whether two files, which need not exist, lie in one folder. If not, a model that is written as
// one does not find the external data beside the other.
inline bool InOneFolder(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code missing;
  return std::filesystem::equivalent(std::filesystem::absolute(a, missing).parent_path(),
                                     std::filesystem::absolute(b, missing).parent_path(), missing);
}

}  // namespace anfer::formats::io
