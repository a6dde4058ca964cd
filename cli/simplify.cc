// anfer simplify

#include "anfer/simplify.h"

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/data_flags.h"

namespace anfer::cli {
namespace {

std::string Table(const Simplified& simplified) {
  std::string text = fmt::format("{:<28}{:>8}{:>8}\n", "operator", "before", "after");
  Simplified::Count total;
  for (const auto& [name, count] : simplified.operators()) {
    text += fmt::format("{:<28}{:>8}{:>8}\n", Printable(name), count.before, count.after);
    total = {total.before + count.before, total.after + count.after};
  }
  text += fmt::format("{:<28}{:>8}{:>8}\n", "total", total.before, total.after);
  for (const std::string& assumption : simplified.assumptions())
    text += "assumes " + Printable(assumption) + "\n";
  return text;
}

std::string Verdict(const CheckReport& report, bool has_runtime) {
  std::string text =
      fmt::format("outputs agree on {} sample{}{}\n", report.samples,
                  report.samples == 1 ? "" : "s", report.used_runtime ? ", in ONNX Runtime" : "");
  for (const std::string& gap : report.unchecked) text += "not checked: " + Printable(gap) + "\n";
  if (!report.unchecked.empty() && !has_runtime)
    text += "'python -m anfer simplify' can also use ONNX Runtime, where that is installed\n";
  return text;
}

class Simplify final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model");
    flags.Value("-o,--output", output_, "OUT", "Write the simplified model");
    flags.Values("--value", values_, "NAME=VALUE",
                 "Fix an input to a number, a tensor or a .npy file");
    flags.Switch("--freeze-defaults", settings_.freeze_defaults,
                 "Make constants of the initializers that are inputs");
    flags.Switch("--inline-functions", settings_.inline_functions,
                 "Inline the model's local functions");
    flags.Switch("--drop-unread-inputs", settings_.drop_unread_inputs,
                 "Remove the inputs that nothing reads");
    flags.Values("--from", settings_.from, "VALUE", "Make this value an input");
    flags.Values("--to", settings_.to, "VALUE",
                 "Make this value an output, in place of the model's");
    flags.Switch("--static", settings_.require_static, "Fail unless every size is a number");
    flags.Values("--skip", settings_.skip, "NAME", "Leave out a rule, a set of rules or 'cse'");
    flags.Switch("--stats", stats_, "Print how often each rule applied to standard error");
    flags.Value("--max-growth", max_growth_, "BYTES", "What a folded constant may add to the file");
    flags.Switch("--check", checks_, "Compare both models' outputs on sample inputs");
    flags.Values("--sample", samples_, "FILE.npz", "Check on these inputs, not on drawn ones");
  }

  ExitStatus Run(Session& session) override {
    settings_.max_growth =
        static_cast<int64_t>(ReadNumber("--max-growth", max_growth_, settings_.max_growth));
    settings_.skip = SplitAtCommas(settings_.skip);
    settings_.values = ReadData(session, "--value", values_);
    CheckOptions check{.runtime = session.runtime};
    for (const std::string& path : samples_) {
      check.samples.push_back(LoadNpz(path));
      session.flag_files.push_back(path);
    }
    const Program model = session.Load(input_, {output_, /*may_replace_input=*/true});
    const Simplified simplified(session.engine, model, session.options, settings_);
    PrintDiagnostics(simplified.warnings());
    if (stats_) PrintRuleUses(simplified.rule_uses());
    std::string report = Table(simplified);
    if (checks_ || !samples_.empty())
      report += Verdict(simplified.Check(check), check.runtime != nullptr);
    if (!session.dot.empty()) {
      session.Draw(session.engine.Infer(Program::FromOnnx(simplified.Bytes())));
    }
    if (!output_.empty()) simplified.Save(output_);
    PrintBeside(output_, report);
    return kDone;
  }

 private:
  std::string input_;
  std::string output_;
  std::string max_growth_;
  std::vector<std::string> values_;
  std::vector<std::string> samples_;
  SimplifyOptions settings_;
  bool checks_ = false;
  bool stats_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeSimplify() { return std::make_unique<Simplify>(); }

}  // namespace anfer::cli
