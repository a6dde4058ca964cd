#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace anfer::formats::numpy {

// The contents of a ZIP archive's members, by name. Nothing if the archive is damaged.
std::optional<std::map<std::string, std::string>> Unzipped(std::string_view archive);

}  // namespace anfer::formats::numpy
