// anfer specialize and anfer opt

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "anfer/compile.h"
#include "cli/commands.h"
#include "cli/common_flags.h"

namespace anfer::cli {
namespace {

class Opt final : public Command {
 public:
  explicit Opt(bool only_specializes) : only_specializes_(only_specializes) {}

  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    flags.Value("-o,--output", output_, "OUT", "Write the text program here");
    if (only_specializes_) return;
    flags.Values("--passes", passes_, "A,B,C", "The passes to run; by default those of 'run'");
    flags.Values("--skip", skipped_, "NAME", "Leave out a rule, a set of rules or a pass");
    flags.Switch("--stats", stats_, "Print how often each rule applied to standard error");
    flags.Value("--parallel-mode", mode_, "MODE",
                "'standalone', 'data', 'semi-auto' or 'auto'; it only marks values");
    flags.Switch("--verify-each", verify_, "Check the program's structure after each pass");
    flags.Switch("--time-passes", time_, "Print each pass's time to standard error");
    flags.Switch("--print-each", print_, "Print the program to standard error after each change");
  }

  ExitStatus Run(Session& session) override {
    const bool is_text = absl::EndsWithIgnoreCase(input_, ".anf");
    const Result result = session.Infer(session.Load(input_, {output_, is_text}));
    if (!result.ok()) return kInputAtFault;
    const TypedProgram program = Optimize(result);
    PrintDiagnostics(program.warnings());
    if (stats_) PrintRuleUses(program.rule_uses());
    WriteFile(output_, program.ToText());
    session.Draw(program);
    return kDone;
  }

 private:
  std::vector<std::string> PassNames() const {
    if (only_specializes_) return {"specialize"};
    return passes_.empty() ? Compiler::UsualPasses() : SplitAtCommas(passes_);
  }

  ParallelMode Mode() const {
    // In the order of ParallelMode.
    constexpr std::string_view kModes[] = {"standalone", "data", "semi-auto", "auto"};
    const auto* found = std::find(std::begin(kModes), std::end(kModes), mode_);
    if (found == std::end(kModes))
      throw UsageError("--parallel-mode takes 'standalone', 'data', 'semi-auto' or 'auto'");
    return static_cast<ParallelMode>(found - kModes);
  }

  TypedProgram Optimize(const Result& result) const {
    const auto observe = [this](std::string_view pass, bool changed, double milliseconds,
                                const TypedProgram& program) {
      if (time_)
        fmt::print(stderr, "{:<22}{:9.3f} ms{}\n", pass, milliseconds,
                   changed ? "" : "  no change");
      if (print_ && changed) fmt::print(stderr, "// After {}:\n{}\n", pass, program.ToText());
    };
    return Compiler().Optimize(result, PassNames(),
                               {verify_, observe, Mode(), SplitAtCommas(skipped_)});
  }

  const bool only_specializes_;
  std::string input_;
  std::string output_ = "-";
  std::vector<std::string> passes_;
  std::vector<std::string> skipped_;
  std::string mode_ = "standalone";
  bool verify_ = false;
  bool time_ = false;
  bool print_ = false;
  bool stats_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeSpecialize() { return std::make_unique<Opt>(true); }
std::unique_ptr<Command> MakeOpt() { return std::make_unique<Opt>(false); }

}  // namespace anfer::cli
