#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/module.h"

namespace anfer::formats::text {

// A place by which the text surely has more than `limit` calls, if a scan of its bytes finds one.
// That takes a small part of the time that parsing does, and no memory. The source is not set.
std::optional<ir::Location> FindCallPast(std::string_view text, uint32_t limit);

}  // namespace anfer::formats::text
