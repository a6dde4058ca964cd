#pragma once

#include <optional>
#include <string>

#include "anfer/compile.h"

namespace anfer::detail {

// How two results differ, if they do. Floats may differ by 0.1% of a tensor's largest value, and
// those of 16 bits by 2%.
std::optional<std::string> Disagreement(const Datum& want, const Datum& got);

}  // namespace anfer::detail
