#pragma once

// PyTorch modules on the command line. Only Python can make and read one.

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "anfer/engine.h"

namespace anfer::cli {

// `anfer COMMAND package.module:factory ...`
struct ModuleCall {
  std::string command;
  std::string factory;
  std::vector<std::pair<std::string, Type>> inputs;  // In order. A name may be empty.
  Options options;
  std::map<std::string, std::vector<std::string>> flags;  // All that are given, by long name.
};

// Gives the exit status.
using ModuleRunner = std::function<int(const ModuleCall&)>;

// Whether an input has the form of a factory, and is no file.
bool NamesFactory(const std::string& input);

// Lets the command of the Python package take over this process.
[[noreturn]] void HandToPython(const std::vector<std::string>& arguments);

}  // namespace anfer::cli
