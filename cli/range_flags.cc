#include "cli/range_flags.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

namespace anfer::cli {

void DeclareInputRanges(Flags& flags, std::vector<std::string>& ranges) {
  flags.Values("--range", ranges, "INPUT=LOW:HIGH",
               "The numbers that an input holds; an end may be left out");
}

InputRanges ReadInputRanges(const std::vector<std::string>& flags) {
  InputRanges ranges;
  for (const std::string& flag : flags) {
    const size_t equals = flag.rfind('=');
    const size_t colon = flag.find(':', equals);
    const auto read = [](const std::string& text, double& end) {
      return text.empty() || absl::SimpleAtod(text, &end);
    };
    ValueRange range;
    if (colon == std::string::npos ||
        !read(flag.substr(equals + 1, colon - equals - 1), range.low) ||
        !read(flag.substr(colon + 1), range.high) || !(range.low <= range.high)) {
      throw UsageError(fmt::format(
          "--range wants INPUT=LOW:HIGH with LOW <= HIGH, as in image=0:1, and got '{}'", flag));
    }
    if (!ranges.emplace(flag.substr(0, equals), range).second)
      throw UsageError(fmt::format("--range is given twice for '{}'", flag.substr(0, equals)));
  }
  return ranges;
}

}  // namespace anfer::cli
