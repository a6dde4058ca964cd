// anfer cost

#include "anfer/cost.h"

#include <fmt/format.h>

#include "cli/commands.h"

namespace anfer::cli {
namespace {

class CostCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    flags.Switch("--json", json_, "Print JSON, with the peak bytes of each operator too");
    flags.Switch("-v,--verbose", verbose_, "Print every operator, and long formulas too");
    flags.Value("--fit", fit_, "BYTES", "Find the largest value of the free size that fits: 8GiB");
  }

  ExitStatus Run(Session& session) override {
    const std::optional<int64_t> budget = Budget();
    const Result result = session.Infer(session.Load(input_));
    session.Draw(result);
    if (!result.ok() && json_) Print(result.ToJson());
    if (!result.ok()) return kInputAtFault;
    const Cost cost = CostOf(result);
    if (!budget) {
      Print(json_ ? ToJson(cost) : ToSummary(cost, verbose_));
      return kDone;
    }
    const Fit fit = LargestFit(result, cost, *budget);
    Print(json_
              ? ToJson(cost, fit)
              : ToSummary(cost, verbose_) +
                    Printable(fmt::format("{} fits {}={}, with {} bytes of weights and live values",
                                          fit_, fit.name, fit.value, fit.bytes)) +
                    "\n");
    return kDone;
  }

  bool PrintsJson() const override { return json_; }

 private:
  std::optional<int64_t> Budget() const {
    try {
      return fit_.empty() ? std::nullopt : std::optional(ParseBytes(fit_));
    } catch (const Error& error) {
      throw UsageError("--fit: " + error.diagnostic().message);
    }
  }

  std::string input_;
  std::string fit_;
  bool json_ = false;
  bool verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCost() { return std::make_unique<CostCommand>(); }

}  // namespace anfer::cli
