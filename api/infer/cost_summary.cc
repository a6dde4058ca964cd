#include <fmt/format.h>

#include <algorithm>

#include "anfer/cost.h"
#include "anfer/files.h"

namespace anfer {
namespace {

constexpr size_t kMostRows = 12;
constexpr size_t kLongestFormula = 160;

// "540157184 bytes (515.1 MiB)"
std::string SpellBytes(int64_t bytes) {
  constexpr double kStep = 1024;
  std::string rounded;
  auto scaled = static_cast<double>(bytes);
  for (const char prefix : std::string_view("KMGT")) {
    if ((scaled /= kStep) >= 1) rounded = fmt::format(" ({:.1f} {}iB)", scaled, prefix);
  }
  return fmt::format("{} bytes{}", bytes, rounded);
}

// A long table gets one row for the operators with neither parameters nor work.
std::vector<CostRow> RowsOf(const Cost& cost, bool verbose) {
  std::vector<CostRow> rows = cost.operators;
  if (!verbose && rows.size() > kMostRows) {
    CostRow others{.name = "others"};
    std::erase_if(rows, [&](const CostRow& row) {
      const bool is_idle = row.parameters == 0 && row.multiply_adds == Size(0);
      others.nodes += is_idle ? row.nodes : 0;
      return is_idle;
    });
    if (others.nodes > 0) rows.push_back(others);
  }
  rows.push_back(cost.total);
  return rows;
}

}  // namespace

std::string ToSummary(const Cost& cost, bool verbose) {
  const auto spell = [&](const Size& size) {
    return verbose || size.text().size() <= kLongestFormula
               ? Printable(size.text())
               : "a long formula; see --verbose, or fix sizes with --dim";
  };
  const auto per_token = [&](const Cost& of, std::string_view indent) {
    return !of.decoder ? ""
                       : fmt::format(
                             "{0}cache bytes for each token: {1}\n"
                             "{0}multiply-adds for each token: {2}\n",
                             indent, spell(of.decoder->cache_bytes_per_token),
                             spell(of.decoder->multiply_adds_per_token));
  };
  const std::vector<CostRow> rows = RowsOf(cost, verbose);
  size_t width = std::string_view("operator").size();
  for (const CostRow& row : rows) width = std::max(width, row.name.size());
  const auto line = [&](const auto& name, const auto& nodes, const auto& parameters,
                        const auto& work) {
    return fmt::format("{:{}}  {:>6}  {:>11}  {}\n", name, width, nodes, parameters, work);
  };
  std::string text = line("operator", "nodes", "parameters", "multiply-adds");
  for (const CostRow& row : rows)
    text += line(Printable(row.name), row.nodes, row.parameters, spell(row.multiply_adds));
  text += fmt::format("weights: {}\npeak live bytes: {}\n{}", SpellBytes(cost.weight_bytes),
                      spell(cost.total.peak_bytes), per_token(cost, ""));
  for (const auto& [condition, part] : cost.cases) {
    text +=
        fmt::format("if {}\n  parameters: {}\n  multiply-adds: {}\n  peak live bytes: {}\n{}",
                    Printable(condition), part.total.parameters, spell(part.total.multiply_adds),
                    spell(part.total.peak_bytes), per_token(part, "  "));
  }
  for (const auto& [node, what] : cost.uncounted) {
    text += Printable(fmt::format("not counted: {}, at '{}'", what, node));
    const bool stops = !verbose && cost.uncounted.size() > 1;
    text += stops ? fmt::format(", and {} more; see --json\n", cost.uncounted.size() - 1) : "\n";
    if (stops) break;
  }
  return text;
}

}  // namespace anfer
