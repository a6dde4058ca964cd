// anfer batchable, anfer unfreeze

#include "anfer/batching.h"

#include "cli/commands.h"

namespace anfer::cli {
namespace {

class Batchable final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or a text program");
    flags.Value("--batch", batch_, "NAME",
                "The batch's size; by default that on axis 0 of the first input");
    flags.Switch("--json", json_, "Print JSON, with every cause");
  }

  ExitStatus Run(Session& session) override {
    if (!session.dot.empty()) throw UsageError("batchable makes no drawing; leave out --dot");
    const Batchability verdict =
        BatchabilityOf(session.engine, session.Load(input_), session.options, batch_);
    Print(json_ ? ToJson(verdict) : ToSummary(verdict));
    return kDone;
  }

  bool PrintsJson() const override { return json_; }

 private:
  std::string input_;
  std::string batch_;
  bool json_ = false;
};

class UnfreezeCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model");
    flags.Value("-o,--output", output_, "OUT", "Write the model for any batch");
    flags.Value("--batch", settings_.batch, "NAME", "The name that the batch's size gets");
    flags.Values("--shared", settings_.shared, "INPUT",
                 "An input that serves all rows, and keeps its shape");
    flags.Values("--free", free_, "INPUT:AXIS=NAME", "Free another frozen size: image:2=height");
    flags.Switch("--json", json_, "Print JSON, with nothing left out");
  }

  ExitStatus Run(Session& session) override {
    for (const std::string& flag : free_) {
      try {
        settings_.free.push_back(UnfreezeOptions::FreeAxis::Parse(flag));
      } catch (const Error& error) {
        throw UsageError("--free: " + error.diagnostic().message);
      }
    }
    const Program model = session.Load(input_, {output_, /*may_replace_input=*/true});
    const Unfrozen unfrozen = Unfreeze(session.engine, model, session.options, settings_);
    PrintDiagnostics(unfrozen.model.warnings());
    if (!session.dot.empty()) session.Draw(session.engine.Infer(unfrozen.model.ToProgram()));
    if (!output_.empty()) unfrozen.model.Save(output_);
    const std::string report = json_ ? ToJson(unfrozen) : ToSummary(unfrozen);
    PrintBeside(output_, report);
    return kDone;
  }

  bool PrintsJson() const override { return json_ && output_ != "-"; }

 private:
  std::string input_;
  std::string output_;
  std::vector<std::string> free_;
  UnfreezeOptions settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeBatchable() { return std::make_unique<Batchable>(); }
std::unique_ptr<Command> MakeUnfreeze() { return std::make_unique<UnfreezeCommand>(); }

}  // namespace anfer::cli
