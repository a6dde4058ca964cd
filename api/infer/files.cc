#include "anfer/files.h"

#include "api/convert.h"
#include "formats/io/paths.h"
#include "formats/io/system.h"
#include "formats/report/json.h"
#include "ir/suggestion.h"

namespace anfer {

std::string ReadFile(const std::string& path) {
  return detail::Guarded([&] { return std::string(formats::io::ReadFile(path).bytes); });
}

void WriteFile(const std::string& path, std::string_view bytes) {
  detail::Guarded([&] { formats::io::WriteFile(path, bytes); });
}

std::string ResolvePath(const std::string& path) {
  return platform::TextOf(formats::io::Destination(platform::PathOf(path)));
}

bool IsSameFile(const std::string& a, const std::string& b) {
  return formats::io::IsSameFile(platform::PathOf(a), platform::PathOf(b));
}

std::string Printable(std::string_view text) { return ir::Printable(text); }

std::string QuotedForJson(std::string_view text) { return formats::report::JsonString(text); }

std::string DidYouMean(std::string_view wrong, const std::vector<std::string>& known) {
  return ir::DidYouMean(wrong, known);
}

}  // namespace anfer
