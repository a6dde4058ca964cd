// anfer infer

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "cli/commands.h"
#include "cli/many_files.h"
#include "platform/system.h"

namespace anfer::cli {
namespace {

namespace fs = std::filesystem;
using platform::PathOf;
using platform::TextOf;

class Stopwatch {
 public:
  // Milliseconds since the last lap.
  double Lap() {
    const auto start = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double, std::milli>(last_ - start).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

// If not, a model that is written as one does not find the external data beside the other.
bool InOneFolder(const std::string& a, const std::string& b) {
  return IsSameFile(platform::AbsoluteFolderOf(a), platform::AbsoluteFolderOf(b));
}

class Infer final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Values("IN", inputs_, "",
                 "ONNX models, .anf programs, folders of them, or a PyTorch module as "
                 "package.module:factory");
    flags.Value("-o,--output", output_, "OUT", "Write the annotated program; for many, a folder");
    flags.Switch("--json", json_, "Print the report as JSON");
    flags.Switch("-v,--verbose", verbose_, "Fold, shorten and leave out nothing in the summary");
    flags.Switch("--strict", strict_, "Make an unknown operator an error");
    flags.Switch("--stats", stats_, "Print the time of each phase, contexts and cache hits");
  }

  ExitStatus Run(Session& session) override {
    session.options.strict = strict_;
    if (output_ == "-" && json_) throw UsageError("--json and '-o -' both want standard output");
    std::error_code missing;
    const bool is_one_of_many = inputs_.size() > 1 || fs::is_directory(PathOf(inputs_[0]), missing);
    const std::vector<InputFile> files = ListFiles(inputs_);
    if (is_one_of_many) return RunMany(session, files) ? kDone : kInputAtFault;
    const FileOutcome outcome = InferOne(session, files[0].path, output_, /*is_one_of_many=*/false);
    PrintDiagnostics(outcome.diagnostics);
    Print(outcome.output);
    return outcome.ok ? kDone : kInputAtFault;
  }

 private:
  bool RunMany(const Session& session, const std::vector<InputFile>& files) const {
    if (!session.dot.empty() || output_ == "-") {
      throw UsageError("--dot and '-o -' take a single input");
    }
    if (!output_.empty()) RequireSeparateOutputs(files, PathOf(output_));
    return RunOnFiles(files, session.threads, [&](const InputFile& file) {
      const fs::path output = output_.empty() ? fs::path() : PathOf(output_) / file.name;
      std::error_code reported_by_the_write;
      fs::create_directories(output.parent_path(), reported_by_the_write);
      return InferOne(session, file.path, TextOf(output), /*is_one_of_many=*/true);
    });
  }

  FileOutcome InferOne(const Session& session, const std::string& input, const std::string& output,
                       bool is_one_of_many) const {
    FileOutcome outcome;
    const auto fail = [&](Diagnostic diagnostic) {
      outcome.diagnostics.push_back(diagnostic);
      outcome.ok = false;
      diagnostic.file = input;
      outcome.output = is_one_of_many || json_ ? Error(diagnostic).ToJson(is_one_of_many) : "";
    };
    try {
      Analyze(session, input, output, is_one_of_many, outcome);
    } catch (const Error& error) {
      fail(error.diagnostic());
    } catch (const std::bad_alloc&) {
      fail(About(input, /*is_error=*/true, "out-of-memory", "out of memory"));
    }
    return outcome;
  }

  void Analyze(const Session& session, const std::string& input, const std::string& output,
               bool is_one_of_many, FileOutcome& outcome) const {
    Stopwatch watch;
    const Program program = session.Load(input, {output, /*may_replace_input=*/true});
    const double reading = watch.Lap();
    const Result result = session.engine.Infer(program, session.options);
    const double inferring = watch.Lap();
    outcome.diagnostics = result.diagnostics();
    outcome.ok = result.ok();
    if (!output.empty() && result.ok()) {
      result.SaveAnnotated(output);
      if (program.has_external_data() && output != "-" && !InOneFolder(input, output)) {
        outcome.diagnostics.push_back(
            About(output, /*is_error=*/false, "external-data",
                  "the model's external data stay beside the input; copy or link them here"));
      }
    }
    if (is_one_of_many || json_) {
      outcome.output = result.ToJson(is_one_of_many);
    } else if (output.empty()) {
      outcome.output = verbose_ ? result.ToVerboseSummary() : result.ToSummary();
    }
    session.Draw(result);
    if (!stats_) return;
    const Statistics counts = result.statistics();
    const std::string text = fmt::format(
        "{}: read {:.2f} ms, infer {:.2f} ms, write {:.2f} ms\n"
        "  {} nodes in {} contexts; {} calls found their context, {} of {} operators their "
        "result\n  work {}, span {}\n",
        Printable(input), reading, inferring, watch.Lap(), counts.nodes, counts.contexts,
        counts.context_hits, counts.rule_hits, counts.rule_calls, counts.work, counts.span);
    std::fputs(text.c_str(), stderr);
  }

  std::vector<std::string> inputs_;
  std::string output_;
  bool json_ = false;
  bool verbose_ = false;
  bool strict_ = false;
  bool stats_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeInfer() { return std::make_unique<Infer>(); }

}  // namespace anfer::cli
