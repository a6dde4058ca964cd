#pragma once

#include <map>
#include <string>
#include <vector>

#include "anfer/compile.h"
#include "cli/command.h"

namespace anfer::cli {

// The values of a repeated flag `name`, each NAME=CONSTANT or NAME=FILE.npy. The session
// learns of the files.
std::map<std::string, Datum> ReadData(Session& session, const std::string& name,
                                      const std::vector<std::string>& flags);

}  // namespace anfer::cli
