// anfer cost

#include <fmt/format.h>

#include <algorithm>

#include "anfer/cost.h"
#include "cli/commands.h"
#include "formats/report/json.h"
#include "ir/diagnostic.h"

namespace anfer::cli {
namespace {

using formats::report::JsonString;

std::string JsonOf(const Size& size) {
  return size.number() ? size.text() : JsonString(size.text());
}

std::string JsonOf(const CostRow& row) {
  return fmt::format(R"({{"nodes":{},"parameters":{},"multiply_adds":{},"peak_bytes":{}}})",
                     row.nodes, row.parameters, JsonOf(row.multiply_adds), JsonOf(row.peak_bytes));
}

std::string JsonOf(const Cost& cost) {
  std::string operators;
  for (const CostRow& row : cost.operators) {
    operators += fmt::format("{}\n    {}:{}", operators.empty() ? "" : ",", JsonString(row.name),
                             JsonOf(row));
  }
  std::string uncounted;
  for (const auto& [node, what] : cost.uncounted) {
    uncounted += fmt::format("{}\n    {{\"node\":{},\"what\":{}}}", uncounted.empty() ? "" : ",",
                             JsonString(node), JsonString(what));
  }
  return fmt::format(
      "{{\n  \"version\":1,\n  \"total\":{},\n  \"operators\":{{{}\n  }},\n  "
      "\"uncounted\":[{}]\n}}\n",
      JsonOf(cost.total), operators, uncounted);
}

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
    text += line(ir::Printable(row.name), row.nodes, row.parameters,
                 ir::Printable(row.multiply_adds.text()));
  }
  text += "peak live bytes: " + ir::Printable(cost.total.peak_bytes.text()) + "\n";
  if (!cost.uncounted.empty()) {
    const auto& [node, what] = cost.uncounted[0];
    text += ir::Printable(fmt::format("not counted: {}, at '{}'", what, node));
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
    Print(json_ ? JsonOf(cost) : TableOf(cost));
    return kDone;
  }

 private:
  std::string input_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCost() { return std::make_unique<CostCommand>(); }

}  // namespace anfer::cli
