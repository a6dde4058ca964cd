#include "cli/data_flags.h"

#include <fmt/format.h>

namespace anfer::cli {

std::map<std::string, Datum> ReadData(Session& session, const std::string& name,
                                      const std::vector<std::string>& flags) {
  std::map<std::string, Datum> arguments;
  for (const std::string& flag : flags) {
    const size_t equals = flag.find('=');
    if (equals == std::string::npos) {
      throw UsageError(
          fmt::format("{} wants NAME=VALUE or NAME=FILE.npy, and got '{}'", name, flag));
    }
    Datum& datum = arguments[flag.substr(0, equals)];
    const std::string value = flag.substr(equals + 1);
    if (value.ends_with(".npy")) {
      datum = Datum::LoadNpy(value);
      session.flag_files.push_back(value);
      continue;
    }
    try {
      datum = Datum::Parse(value == "True" ? "true" : value == "False" ? "false" : value);
    } catch (const Error& error) {
      throw UsageError(name + ": " + error.diagnostic().message);
    }
  }
  return arguments;
}

}  // namespace anfer::cli
