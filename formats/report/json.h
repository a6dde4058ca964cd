#pragma once

#include <string>
#include <string_view>

#include "formats/report/report.h"

namespace anfer::formats::report {

// The report of docs/command-line.md, ending in a newline, with one line for each entry.
std::string ToJson(const Report& report, std::span<const Case> cases = {});

// The same on a single line, with a "file" member.
std::string ToJsonLine(const Report& report, std::string_view file,
                       std::span<const Case> cases = {});

// Invalid UTF-8 becomes U+FFFD.
std::string JsonString(std::string_view text);

}  // namespace anfer::formats::report
