#pragma once

#include <string>

#include "formats/report/report.h"

namespace anfer::formats::report {

// One screen for people: inputs, outputs, requirements and the first cause of anything unknown.
std::string Summarize(const Report& report);

}  // namespace anfer::formats::report
