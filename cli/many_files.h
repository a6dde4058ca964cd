#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace anfer::cli {

struct InputFile {
  std::string path;
  std::filesystem::path name;  // Its path within the folder that was given, or its last part.
};

// The files themselves, and every .onnx and .anf file below the folders, in order of their paths.
std::vector<InputFile> ListFiles(const std::vector<std::string>& paths);

// Throws UsageError if, written to `folder`, a file would land on another's output or input.
void RequireSeparateOutputs(const std::vector<InputFile>& files,
                            const std::filesystem::path& folder);

struct FileOutcome {
  std::string output;
  std::vector<Diagnostic> diagnostics;
  bool ok = true;
};

// Does the work for all files in parallel and prints the outcomes in order, with a progress bar on
// a terminal. Returns whether all were ok.
bool RunOnFiles(const std::vector<InputFile>& files, int threads,
                const std::function<FileOutcome(const InputFile&)>& work);

}  // namespace anfer::cli
