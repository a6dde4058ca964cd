// anfer cost

#include <fmt/format.h>

#include <algorithm>

#include "anfer/cost.h"
#include "cli/commands.h"

namespace anfer::cli {
namespace {

std::string TableOf(const Cost& cost) {
  std::vector<CostRow> rows = cost.operators;
  rows.push_back(cost.total);
  size_t width = 8;
  for (const CostRow& row : rows) width = std::max(width, row.name.size());
  const auto line = [&](const auto& name, const auto& nodes, const auto& parameters,
                        const auto& work) {
    return fmt::format("{:{}}  {:>6}  {:>11}  {}\n", name, width, nodes, parameters, work);
  };
  std::string text = line("operator", "nodes", "parameters", "multiply-adds");
  for (const CostRow& row : rows) {
    text +=
        line(Printable(row.name), row.nodes, row.parameters, Printable(row.multiply_adds.text()));
  }
  text += "peak live bytes: " + Printable(cost.total.peak_bytes.text()) + "\n";
  if (!cost.uncounted.empty()) {
    const auto& [node, what] = cost.uncounted[0];
    text += Printable(fmt::format("not counted: {}, at '{}'", what, node));
    if (cost.uncounted.size() > 1) {
      text += fmt::format(", and {} more; see --json", cost.uncounted.size() - 1);
    }
    text += "\n";
  }
  return text;
}

class CostCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Value("IN", input_, "", "An ONNX model or an .anf program");
    flags.Switch("--json", json_, "Print JSON, with the peak bytes of each operator too");
  }

  ExitStatus Run(Session& session) override {
    const Result result = session.Infer(session.Load(input_));
    session.Draw(result);
    if (!result.ok()) return kInputAtFault;
    const Cost cost = CostOf(result);
    Print(json_ ? ToJson(cost) : TableOf(cost));
    return kDone;
  }

 private:
  std::string input_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCost() { return std::make_unique<CostCommand>(); }

}  // namespace anfer::cli
