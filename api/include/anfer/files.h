#pragma once

// Files and terminals, treated as the library's own loading and saving treat them.

#include <string>
#include <string_view>
#include <vector>

#include "anfer/export.h"

namespace anfer {

// "-" is standard input. Throws Error.
ANFER_API std::string ReadFile(const std::string& path);
// The file appears whole or not at all. A symbolic link is followed, a device or pipe is written
// directly, and "-" is standard output. Throws Error.
ANFER_API void WriteFile(const std::string& path, std::string_view bytes);

// The one spelling of the file that a write to `path` would replace. It need not exist.
ANFER_API std::string ResolvePath(const std::string& path);
// Whether two paths lead to one file, by any spelling or link. No stream is the same as another.
ANFER_API bool IsSameFile(const std::string& a, const std::string& b);

// Escapes control characters and invalid UTF-8, so that a model's names stay text in a terminal.
ANFER_API std::string Printable(std::string_view text);
// The text as a JSON string, in quotes. Invalid UTF-8 becomes U+FFFD.
ANFER_API std::string QuotedForJson(std::string_view text);
// " (did you mean 'height'?)" for the known name that is nearest to a wrong one, or nothing.
ANFER_API std::string DidYouMean(std::string_view wrong, const std::vector<std::string>& known);

}  // namespace anfer
