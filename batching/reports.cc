// What `anfer batchable` and `anfer unfreeze` print.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "anfer/batching.h"
#include "anfer/files.h"
#include "anfer/json.h"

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

ReportRows TableOf(const std::vector<NodeNote>& notes) {
  ReportRows rows;
  for (const NodeNote& note : notes)
    rows.emplace_back(note.node, note.op.empty() ? note.message : note.op + " " + note.message);
  return rows;
}

ReportRows TableOf(const std::vector<Batchability::Port>& ports) {
  ReportRows rows;
  for (const Batchability::Port& port : ports)
    rows.emplace_back(port.name, port.axis ? fmt::format("rows on axis {}", *port.axis)
                                           : "the same for all rows");
  return rows;
}

ReportRows TableOf(const std::vector<Value>& values) {
  ReportRows rows;
  for (const Value& value : values) rows.emplace_back(value.name, value.type.ToString());
  return rows;
}

std::vector<std::string> JsonOf(const std::vector<NodeNote>& notes) {
  std::vector<std::string> items;
  items.reserve(notes.size());
  for (const NodeNote& note : notes) {
    items.push_back(JsonObject({{"node", QuotedForJson(note.node)},
                                {"op", QuotedForJson(note.op)},
                                {"message", QuotedForJson(note.message)}}));
  }
  return items;
}

JsonMembers JsonOf(const std::vector<Batchability::Port>& ports) {
  JsonMembers members;
  for (const Batchability::Port& port : ports)
    members.emplace_back(port.name, port.axis ? std::to_string(*port.axis) : "null");
  return members;
}

JsonMembers JsonOf(const std::vector<Value>& values) {
  JsonMembers members;
  for (const Value& value : values)
    members.emplace_back(value.name, QuotedForJson(value.type.ToString()));
  return members;
}

}  // namespace

std::string ToJson(const Batchability& verdict) {
  return JsonReport()
      .Add("independent", verdict.independent() ? "true" : "false")
      .Add("batch", QuotedForJson(verdict.batch))
      .AddObject("inputs", JsonOf(verdict.inputs))
      .AddObject("outputs", JsonOf(verdict.outputs))
      .AddArray("causes", JsonOf(verdict.causes))
      .AddArray("assumptions", JsonOf(verdict.assumptions))
      .Text();
}

std::string ToSummary(const Batchability& verdict) {
  return Section("inputs", TableOf(verdict.inputs)) + Section("outputs", TableOf(verdict.outputs)) +
         Section("assumptions", TableOf(verdict.assumptions)) +
         Section("causes", TableOf(verdict.causes)) +
         fmt::format("the rows of '{}' are {}\n", Printable(verdict.batch),
                     verdict.independent() ? "independent" : "not proved independent");
}

std::string ToJson(const Unfrozen& unfrozen) {
  std::vector<std::string> requirements;
  requirements.reserve(unfrozen.requirements.size());
  for (const Condition& each : unfrozen.requirements) {
    requirements.push_back(
        JsonObject({{"condition", QuotedForJson(each.text)}, {"node", QuotedForJson(each.node)}}));
  }
  return JsonReport()
      .Add("nodes", JsonObject({{"before", std::to_string(unfrozen.nodes_before)},
                                {"after", std::to_string(unfrozen.nodes_after)}}))
      .AddObject("inputs", JsonOf(unfrozen.inputs))
      .AddObject("outputs", JsonOf(unfrozen.outputs))
      .AddArray("looped", JsonOf(unfrozen.looped))
      .AddArray("recovered", JsonOf(unfrozen.recovered))
      .AddArray("requirements", requirements)
      .Text();
}

std::string ToSummary(const Unfrozen& unfrozen) {
  ReportRows requirements;
  for (const Condition& each : unfrozen.requirements)
    requirements.emplace_back(each.text, each.node);
  return Section("inputs", TableOf(unfrozen.inputs)) +
         Section("outputs", TableOf(unfrozen.outputs)) +
         Section("run once for each row", TableOf(unfrozen.looped)) +
         Section("constants that are guessed to follow the freed sizes",
                 TableOf(unfrozen.recovered), SIZE_MAX) +
         Section("requirements", requirements) +
         fmt::format("{} nodes before, {} after\n", unfrozen.nodes_before, unfrozen.nodes_after);
}

}  // namespace anfer
