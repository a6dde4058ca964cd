#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace anfer::formats::numpy {

struct ZipMember {
  std::string name;                      // In UTF-8, of at most kMaxZipName bytes.
  std::vector<std::string_view> pieces;  // Its contents.
};

inline constexpr size_t kMaxZipName = 65535;

// The bytes of a ZIP archive whose members are stored as they are. Equal members give equal bytes.
// Throws std::bad_alloc.
std::string ZipArchive(std::span<const ZipMember> members);

}  // namespace anfer::formats::numpy
