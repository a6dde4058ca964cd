#pragma once

#include <map>
#include <string>
#include <vector>

#include "anfer/compile.h"

namespace anfer::cli {

// The values of a repeated flag `name`, each NAME=CONSTANT or NAME=FILE.npy.
std::map<std::string, Datum> ReadData(const std::string& name,
                                      const std::vector<std::string>& flags);

}  // namespace anfer::cli
