// What `anfer batchable` and `anfer unfreeze` print.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "anfer/batching.h"
#include "anfer/files.h"

namespace anfer {
namespace {

using ReportRows = std::vector<std::pair<std::string, std::string>>;

constexpr size_t kShownRows = 8;

std::string Section(std::string_view title, const ReportRows& rows, size_t most = kShownRows) {
  constexpr size_t kWidestColumn = 44;
  if (rows.empty()) return "";
  const size_t shown = rows.size() - 1 > most ? most : rows.size();
  size_t width = 0;
  for (size_t at = 0; at < shown; ++at) {
    if (rows[at].first.size() <= kWidestColumn) width = std::max(width, rows[at].first.size());
  }
  std::string text = std::string(title) + "\n";
  for (size_t at = 0; at < shown; ++at)
    text +=
        fmt::format("  {:{}}  {}\n", Printable(rows[at].first), width, Printable(rows[at].second));
  return shown < rows.size()
             ? text + fmt::format("  and {} more; see --json\n", rows.size() - shown)
             : text;
}

ReportRows RowsOf(const std::vector<NodeNote>& notes) {
  ReportRows rows;
  for (const NodeNote& note : notes)
    rows.emplace_back(note.node, note.op.empty() ? note.message : note.op + " " + note.message);
  return rows;
}

ReportRows RowsOf(const std::vector<Batchability::Port>& ports) {
  ReportRows rows;
  for (const Batchability::Port& port : ports)
    rows.emplace_back(port.name, port.axis ? fmt::format("rows on axis {}", *port.axis)
                                           : "the same for all rows");
  return rows;
}

ReportRows RowsOf(const std::vector<Value>& values) {
  ReportRows rows;
  for (const Value& value : values) rows.emplace_back(value.name, value.type.ToString());
  return rows;
}

// One member of the report, with a line for each item.
template <typename Item, typename Spell>
std::string Member(std::string_view key, std::string_view brackets, const std::vector<Item>& items,
                   Spell spell) {
  std::string text = fmt::format(",\n  \"{}\": {}", key, brackets[0]);
  for (const Item& item : items)
    text += (&item == items.data() ? "\n    " : ",\n    ") + spell(item);
  return text + (items.empty() ? "" : "\n  ") + brackets[1];
}

std::string Member(std::string_view key, const std::vector<NodeNote>& notes) {
  return Member(key, "[]", notes, [](const NodeNote& note) {
    return fmt::format(R"({{"node": {}, "op": {}, "message": {}}})", QuotedForJson(note.node),
                       QuotedForJson(note.op), QuotedForJson(note.message));
  });
}

std::string Member(std::string_view key, const std::vector<Batchability::Port>& ports) {
  return Member(key, "{}", ports, [](const Batchability::Port& port) {
    return QuotedForJson(port.name) + ": " + (port.axis ? std::to_string(*port.axis) : "null");
  });
}

std::string Member(std::string_view key, const std::vector<Value>& values) {
  return Member(key, "{}", values, [](const Value& value) {
    return QuotedForJson(value.name) + ": " + QuotedForJson(value.type.ToString());
  });
}

}  // namespace

std::string ToJson(const Batchability& verdict) {
  return fmt::format("{{\n  \"version\": 1,\n  \"independent\": {},\n  \"batch\": {}",
                     verdict.independent(), QuotedForJson(verdict.batch)) +
         Member("inputs", verdict.inputs) + Member("outputs", verdict.outputs) +
         Member("causes", verdict.causes) + Member("assumptions", verdict.assumptions) + "\n}\n";
}

std::string ToSummary(const Batchability& verdict) {
  return Section("inputs", RowsOf(verdict.inputs)) + Section("outputs", RowsOf(verdict.outputs)) +
         Section("assumptions", RowsOf(verdict.assumptions)) +
         Section("causes", RowsOf(verdict.causes)) +
         fmt::format("the rows of '{}' are {}\n", Printable(verdict.batch),
                     verdict.independent() ? "independent" : "not proved independent");
}

std::string ToJson(const Unfrozen& unfrozen) {
  const auto spell = [](const Condition& each) {
    return fmt::format(R"({{"condition": {}, "node": {}}})", QuotedForJson(each.text),
                       QuotedForJson(each.node));
  };
  return fmt::format("{{\n  \"version\": 1,\n  \"nodes\": {{\"before\": {}, \"after\": {}}}",
                     unfrozen.nodes_before, unfrozen.nodes_after) +
         Member("inputs", unfrozen.inputs) + Member("outputs", unfrozen.outputs) +
         Member("looped", unfrozen.looped) + Member("recovered", unfrozen.recovered) +
         Member("requirements", "[]", unfrozen.requirements, spell) + "\n}\n";
}

std::string ToSummary(const Unfrozen& unfrozen) {
  ReportRows requirements;
  for (const Condition& each : unfrozen.requirements)
    requirements.emplace_back(each.text, each.node);
  return Section("inputs", RowsOf(unfrozen.inputs)) + Section("outputs", RowsOf(unfrozen.outputs)) +
         Section("run once for each row", RowsOf(unfrozen.looped)) +
         Section("constants that are guessed to follow the freed sizes", RowsOf(unfrozen.recovered),
                 SIZE_MAX) +
         Section("requirements", requirements) +
         fmt::format("{} nodes before, {} after\n", unfrozen.nodes_before, unfrozen.nodes_after);
}

}  // namespace anfer
