#pragma once

// Which file a path stands for. None of these files needs to exist.

#include <filesystem>

#include "platform/system.h"

namespace anfer::formats::io {

using platform::PathOf;
using platform::TextOf;

// The end of a chain of symbolic links.
std::filesystem::path FollowLinks(const std::filesystem::path& path);
// The one spelling of what a write to `path` would replace.
std::filesystem::path Destination(const std::filesystem::path& path);
std::filesystem::path FolderOf(const std::filesystem::path& path);

// Whether the path is "-", a device or a pipe, where a write replaces nothing.
bool IsStream(const std::filesystem::path& path);
// Whether two paths lead to one file, by any spelling or link. No stream is the same as another.
bool IsSameFile(const std::filesystem::path& a, const std::filesystem::path& b);
// If not, a model that is written as one does not find the external data beside the other.
bool InOneFolder(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace anfer::formats::io
