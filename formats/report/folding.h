#pragma once

#include <string>
#include <utility>
#include <vector>

namespace anfer::formats::report {

using Rows = std::vector<std::pair<std::string, std::string>>;

// Makes one row, such as "past.{0..31}.key", of three or more whose names differ only in one
// number and whose second columns are equal. It stands where the first of them stood.
Rows Folded(Rows rows);

}  // namespace anfer::formats::report
