// anfer ranges and anfer half

#include "anfer/ranges.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <cmath>

#include "cli/commands.h"
#include "cli/range_flags.h"

namespace anfer::cli {
namespace {

class RangesCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    DeclareInputRanges(flags, ranges_);
    flags.Switch("--json", json_, "Print JSON, with the bounds of every value");
    flags.Switch("-v,--verbose", verbose_, "Print every value and every warning");
  }

  ExitStatus Run(Session& session) override {
    const RangeDomain domain(
        {ReadInputRanges(ranges_), session.options.may_assume, session.threads});
    const Result result = session.engine.Infer(session.Load(input_), session.options.With(domain));
    session.Draw(result);
    const Ranges ranges = RangesOf(result, domain);
    PrintDiagnostics(ranges.diagnostics);
    Print(json_ ? ToJson(ranges) : ToSummary(ranges, verbose_));
    return kDone;
  }

  bool PrintsJson() const override { return json_; }

 private:
  std::string input_;
  std::vector<std::string> ranges_;
  bool json_ = false;
  bool verbose_ = false;
};

class HalfCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model");
    flags.Value("-o,--output", output_, "OUT", "Write the converted model");
    flags.Value("--to", to_, "DTYPE", "float16, which is the default, or bfloat16");
    DeclareInputRanges(flags, ranges_);
    flags.Values("--sample", samples_, "FILE.npz",
                 "Real inputs, whose values stand in where there is no proof");
    flags.Value("--margin", margin_, "FACTOR",
                "How far values may pass the samples' largest; 8 by default");
    flags.Switch("--json", json_, "Print JSON, with the reason for every node");
    flags.Switch("-v,--verbose", verbose_, "Print every node that stays in float32");
  }

  ExitStatus Run(Session& session) override {
    const HalfOptions settings = Settings(session);
    const Program model = session.Load(input_, {output_, /*may_replace_input=*/true});
    const HalfModel half(session.engine, model, session.options, settings);
    PrintDiagnostics(half.report().warnings);
    if (!session.dot.empty()) session.Draw(session.engine.Infer(half.ToProgram()));
    if (!output_.empty()) half.Save(output_);
    const std::string report = json_ ? ToJson(half.report()) : ToSummary(half.report(), verbose_);
    PrintBeside(output_, report);
    return kDone;
  }

  bool PrintsJson() const override { return json_ && output_ != "-"; }

 private:
  HalfOptions Settings(Session& session) const {
    HalfOptions settings{.inputs = ReadInputRanges(ranges_), .runtime = session.runtime};
    if (to_ == "bfloat16") {
      settings.to = DType::kBFloat16;
    } else if (!to_.empty() && to_ != "float16") {
      throw UsageError(fmt::format("--to wants float16 or bfloat16, and got '{}'", to_));
    }
    if (!margin_.empty() && (!absl::SimpleAtod(margin_, &settings.margin) ||
                             !(settings.margin >= 1) || std::isinf(settings.margin)))
      throw UsageError(fmt::format("--margin wants a number from 1 on, and got '{}'", margin_));
    if (!margin_.empty() && samples_.empty()) throw UsageError("--margin needs --sample");
    for (const std::string& path : samples_) {
      settings.samples.push_back(LoadNpz(path));
      session.flag_files.push_back(path);
    }
    return settings;
  }

  std::string input_;
  std::string output_;
  std::string to_;
  std::string margin_;
  std::vector<std::string> ranges_;
  std::vector<std::string> samples_;
  bool json_ = false;
  bool verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRanges() { return std::make_unique<RangesCommand>(); }
std::unique_ptr<Command> MakeHalf() { return std::make_unique<HalfCommand>(); }

}  // namespace anfer::cli
