#pragma once

#include <string>

#include "formats/report/report.h"

namespace anfer::formats::report {

// One screen for people: inputs, outputs, requirements and the first cause of anything unknown.
std::string Summarize(const Report& report);

// "float32[batch, 3]", with the report's names for element types.
std::string SpellType(const ir::Type& type);

}  // namespace anfer::formats::report
