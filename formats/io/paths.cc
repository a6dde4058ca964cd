#include "formats/io/paths.h"

#include <system_error>

namespace anfer::formats::io {

namespace fs = std::filesystem;

fs::path FollowLinks(const fs::path& path) {
  // As many as Linux follows. It refuses to open a longer chain.
  constexpr int kMaxLinkChain = 40;
  fs::path target = path;
  for (int links = 0; links < kMaxLinkChain; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link) break;
    target = target.parent_path() / next;
  }
  return target;
}

fs::path Destination(const fs::path& path) {
  std::error_code unreachable;
  const fs::path found =
      fs::weakly_canonical(fs::absolute(FollowLinks(path), unreachable), unreachable);
  return unreachable ? path : found;
}

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

bool IsStream(const fs::path& path) { return path == "-" || platform::IsDevice(path); }

bool IsSameFile(const fs::path& a, const fs::path& b) {
  if (a.empty() || b.empty() || IsStream(a) || IsStream(b)) return false;
  std::error_code missing;
  return fs::equivalent(a, b, missing) || Destination(a) == Destination(b);
}

bool InOneFolder(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(FolderOf(a), FolderOf(b), missing);
}

}  // namespace anfer::formats::io
