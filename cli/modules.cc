#include "cli/modules.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include "platform/system.h"

namespace anfer::cli {
namespace {

constexpr const char* kPythonCommand = R"(import sys
try:
    from anfer.__main__ import main
except ImportError:
    sys.exit(f"anfer: error: a PyTorch module needs the Python package anfer, which {sys.executable}"
             " does not have; install it there, or name another Python in ANFER_PYTHON")
sys.exit(main()))";

bool Exists(const std::string& path) {
  std::error_code missing;
  return std::filesystem::exists(platform::PathOf(path), missing);
}

std::string PythonProgram() {
  if (const char* chosen = std::getenv("ANFER_PYTHON"); chosen != nullptr && *chosen != '\0')
    return chosen;
  return Exists(ANFER_BUILT_FOR_PYTHON) ? ANFER_BUILT_FOR_PYTHON : "python3";
}

bool IsDottedName(std::string_view text) {
  const auto is_part = [](unsigned char each) {
    return absl::ascii_isalnum(each) || each == '_' || each == '.' || each >= 0x80;
  };
  return !text.empty() && std::all_of(text.begin(), text.end(), is_part);
}

}  // namespace

bool NamesFactory(const std::string& input) {
  const size_t colon = input.rfind(':');
  if (colon == std::string::npos || Exists(input)) return false;
  const std::string_view module = std::string_view(input).substr(0, colon);
  const std::string_view factory = std::string_view(input).substr(colon + 1);
  const bool is_model = factory.ends_with(".onnx") || factory.ends_with(".anf");
  return (IsDottedName(module) || module.ends_with(".py")) && IsDottedName(factory) && !is_model;
}

void HandToPython(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {PythonProgram(), "-c", kPythonCommand};
  words.insert(words.end(), arguments.begin(), arguments.end());
  try {
    platform::ReplaceProcess(words);
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("a PyTorch module needs Python, but '{}' cannot be started: {}; use `python -m "
                    "anfer`, or name a Python in ANFER_PYTHON",
                    words[0], error.code().message()));
  }
}

}  // namespace anfer::cli
