#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "formats/report/report.h"

namespace anfer::formats::report {

enum class Detail : uint8_t { kOneScreen, kAll };

// The report for people.
std::string Summarize(const Report& report, std::span<const Case> cases, Detail detail);

// The sizes that are named like a formula of other sizes, such as "past + sequence", each with that
// formula.
std::vector<std::pair<std::string, std::string>> NamesLikeFormulas(const Report& report);

}  // namespace anfer::formats::report
