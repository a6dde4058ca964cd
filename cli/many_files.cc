#include "cli/many_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <exception>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "platform/joining_thread.h"
#include "platform/system.h"

namespace anfer::cli {
namespace {

namespace fs = std::filesystem;
using platform::PathOf;
using platform::TextOf;

// Prints outcomes in the files' order, as soon as all earlier ones are printed.
class Printer {
 public:
  explicit Printer(size_t count) : waiting_(count) {}
  ~Printer() { EraseBar(); }

  void Finish(size_t index, FileOutcome outcome) {
    const std::lock_guard lock(mutex_);
    ok_ = ok_ && outcome.ok;
    waiting_[index] = std::move(outcome);
    EraseBar();
    for (; printed_ < waiting_.size() && waiting_[printed_]; waiting_[printed_++].reset()) {
      PrintDiagnostics(waiting_[printed_]->diagnostics);
      Print(waiting_[printed_]->output);
    }
    ++finished_;
    if (!on_terminal_) return;
    constexpr size_t kWidth = 30;
    std::fputs(fmt::format("[{:<{}}] {}/{}", std::string(kWidth * finished_ / waiting_.size(), '#'),
                           kWidth, finished_, waiting_.size())
                   .c_str(),
               stderr);
  }

  bool ok() const { return ok_; }

 private:
  void EraseBar() const {
    if (on_terminal_) std::fputs("\r\x1b[K", stderr);
  }

  const bool on_terminal_ = platform::StandardErrorIsTerminal();
  std::mutex mutex_;
  std::vector<std::optional<FileOutcome>> waiting_;
  size_t printed_ = 0;
  size_t finished_ = 0;
  bool ok_ = true;
};

}  // namespace

std::vector<InputFile> ListFiles(const std::vector<std::string>& paths) {
  std::vector<InputFile> files;
  for (const std::string& path : paths) {
    std::error_code unreadable;
    if (!fs::is_directory(PathOf(path), unreadable)) {
      files.push_back({path, PathOf(path).filename()});
      continue;
    }
    const size_t first = files.size();
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(
             PathOf(path), fs::directory_options::skip_permission_denied)) {
      const fs::path suffix = entry.path().extension();
      if ((suffix == ".onnx" || suffix == ".anf") && !entry.is_directory(unreadable)) {
        files.push_back({TextOf(entry.path()), entry.path().lexically_relative(PathOf(path))});
      }
    }
    if (files.size() == first) {
      throw std::runtime_error(fmt::format("the folder '{}' holds no .onnx or .anf file", path));
    }
    std::sort(files.begin() + first, files.end(),
              [](const InputFile& a, const InputFile& b) { return a.path < b.path; });
  }
  return files;
}

void RequireSeparateOutputs(const std::vector<InputFile>& files, const fs::path& folder) {
  std::set<std::string> inputs;
  std::set<std::string> outputs;
  for (const InputFile& file : files) inputs.insert(ResolvePath(file.path));
  for (const InputFile& file : files) {
    const std::string output = TextOf(folder / file.name);
    const std::string destination = ResolvePath(output);
    if (!outputs.insert(destination).second)
      throw UsageError(fmt::format("two inputs would both be written to '{}'", output));
    if (inputs.contains(destination) && destination != ResolvePath(file.path)) {
      throw UsageError(
          fmt::format("'{}' would be written to '{}', which is another input", file.path, output));
    }
  }
}

bool RunOnFiles(const std::vector<InputFile>& files, int threads,
                const std::function<FileOutcome(const InputFile&)>& work) {
  Printer printer(files.size());
  std::atomic<size_t> next = 0;
  const size_t wanted = threads > 0 ? threads : std::thread::hardware_concurrency();
  std::vector<std::exception_ptr> failures(std::clamp<size_t>(wanted, 1, files.size()));
  const auto serve = [&](std::exception_ptr* failure) {
    try {
      for (size_t i = next++; i < files.size(); i = next++) printer.Finish(i, work(files[i]));
    } catch (...) {
      *failure = std::current_exception();
      next = files.size();
    }
  };
  {
    std::vector<platform::JoiningThread> helpers;
    for (size_t i = 1; i < failures.size(); ++i) helpers.emplace_back(serve, &failures[i]);
    serve(failures.data());
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return printer.ok();
}

}  // namespace anfer::cli
