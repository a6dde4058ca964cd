// The report of `anfer ranges`.

#include "ranges/report.h"

#include <fmt/format.h>

#include <cfloat>
#include <set>

#include "anfer/json.h"
#include "anfer/type_view.h"
#include "anfer/walk.h"
#include "ranges/errors.h"
#include "ranges/hazards.h"

namespace anfer {
namespace ranges {
namespace {

void AddEntry(std::vector<Ranges::Entry>& entries, const Value& value,
              const RangeDomain::Fact& fact) {
  const DType dtype = DTypeOfElements(value.type);
  const Format format = Format::Of(dtype);
  if (format.kind == Format::Kind::kOther) return;
  Interval hull = Clamp(Internal::BoundsOf(fact).hull(), format.all());
  // The ends of the widest integers say nothing, and no double holds the upper one.
  if (format.is_integer() && hull.low <= -0x1p63) hull.low = -kInfinity;
  if (format.is_integer() && hull.high >= 0x1p63 && hull.high >= format.finite.high)
    hull.high = kInfinity;
  entries.push_back({value.name,
                     dtype,
                     {hull.low + 0.0, hull.high + 0.0},
                     format.is_float() && fact.may_be_nan()});
}

std::string EndToJson(double end, double unbounded) {
  return end == unbounded ? "null" : fmt::format("{}", std::clamp(end, -DBL_MAX, DBL_MAX));
}

JsonMembers JsonOf(const Diagnostic& diagnostic) {
  JsonMembers members = {{"severity", QuotedForJson("warning")},
                         {"code", QuotedForJson(diagnostic.code)},
                         {"node", QuotedForJson(diagnostic.node)}};
  if (diagnostic.line > 0) {
    members.emplace_back("line", std::to_string(diagnostic.line));
    members.emplace_back("column", std::to_string(diagnostic.column));
  }
  members.emplace_back("message", QuotedForJson(diagnostic.message));
  return members;
}

std::string EntryLines(const char* title, const std::vector<Ranges::Entry>& entries, size_t most) {
  if (entries.empty()) return "";
  size_t width = 0;
  for (size_t at = 0; at < std::min(entries.size(), most); ++at)
    width = std::max(width, Printable(entries[at].name).size());
  std::string text = title;
  for (size_t at = 0; at < std::min(entries.size(), most); ++at) {
    const Ranges::Entry& entry = entries[at];
    text +=
        fmt::format("  {:<{}}  {}{}\n", Printable(entry.name), std::min<size_t>(width, 60),
                    ToText({entry.range.low, entry.range.high}), entry.may_be_nan ? " or NaN" : "");
  }
  return text + AndMore(entries.size(), most);
}

std::string CountLine(const std::vector<Ranges::Entry>& values) {
  size_t floats = 0;
  size_t bounded = 0;
  size_t fitting = 0;
  for (const Ranges::Entry& entry : values) {
    if (!Format::Of(entry.dtype).is_float()) continue;
    const Interval hull = {entry.range.low, entry.range.high};
    ++floats;
    bounded += hull.is_finite() ? 1 : 0;
    fitting += hull.largest() <= Format::Of(DType::kFloat16).finite.high ? 1 : 0;
  }
  return floats == 0 ? ""
                     : fmt::format("float values: {}, of which {} are bounded and {} fit float16\n",
                                   floats, bounded, fitting);
}

std::string HazardLines(const std::vector<Ranges::Hazard>& hazards, size_t most) {
  std::vector<std::string> codes;
  std::map<std::string, std::vector<const Ranges::Hazard*>> by_code;
  for (const Ranges::Hazard& hazard : hazards) {
    if (!by_code.contains(hazard.diagnostic.code)) codes.push_back(hazard.diagnostic.code);
    by_code[hazard.diagnostic.code].push_back(&hazard);
  }
  std::string text;
  for (const std::string& code : codes) {
    const std::vector<const Ranges::Hazard*>& group = by_code[code];
    text += group[0]->is_certain ? "certain: " + code + "\n"
                                 : "possible: " + code.substr(kPossible.size()) + "\n";
    for (size_t at = 0; at < std::min(group.size(), most); ++at) {
      const Diagnostic& each = group[at]->diagnostic;
      const std::string place =
          each.line > 0 ? fmt::format("{}:{}:{}", each.file, each.line, each.column) : each.node;
      text += "  " + Printable(place + ": " + each.message) + "\n";
    }
    text += AndMore(group.size(), most);
  }
  return text;
}

}  // namespace

void RequireFittingRanges(const Result& result, const RangeDomain& domain) {
  result.OrThrow();
  std::vector<std::string> names;
  std::map<std::string_view, const Type*> types;
  for (const Value& input : result.inputs()) {
    names.push_back(input.name);
    types[input.name] = &input.type;
  }
  const auto refuse = [&](const std::string& message) {
    Refuse("bad-option", message, ContextsOf(result)[0].result().place().file);
  };
  for (const auto& [name, range] : domain.options().inputs) {
    if (!types.contains(name))
      refuse(fmt::format("there is no input '{}'{}", name, DidYouMean(name, names)));
    const Format format = Format::Of(DTypeOfElements(*types[name]));
    const Interval held = {std::max(range.low, format.finite.low),
                           std::min(range.high, format.finite.high)};
    if (format.kind == Format::Kind::kOther ||
        (format.is_integer() ? std::ceil(held.low) : held.low) > held.high) {
      refuse(fmt::format("the input '{}' is {}, and holds no number of the range {}", name,
                         types[name]->ToString(), ToText({range.low, range.high})));
    }
  }
}

std::vector<std::string> AssumptionsOf(const Result& result) {
  std::vector<std::string> texts;
  for (const Diagnostic& diagnostic : result.diagnostics()) {
    if (diagnostic.code == kAssumed && std::ranges::count(texts, diagnostic.message) == 0)
      texts.push_back(diagnostic.message);
  }
  for (const Condition& assumption : result.assumptions()) texts.push_back(assumption.text);
  return texts;
}

std::vector<Diagnostic> OtherDiagnostics(const Result& result) {
  std::vector<Diagnostic> others;
  for (const Diagnostic& diagnostic : result.diagnostics()) {
    if (!IsHazard(diagnostic.code) && diagnostic.code != kAssumed) others.push_back(diagnostic);
  }
  return others;
}

std::string AndMore(size_t count, size_t shown) {
  return count > shown ? fmt::format("  ... and {} more\n", count - shown) : "";
}

std::string AssumptionLines(const std::vector<std::string>& assumptions, bool verbose) {
  const size_t most = verbose ? SIZE_MAX : 3;
  std::string text = assumptions.empty() ? "" : "assumes\n";
  for (size_t at = 0; at < std::min(assumptions.size(), most); ++at)
    text += "  " + Printable(assumptions[at]) + "\n";
  return text + AndMore(assumptions.size(), most);
}

}  // namespace ranges

Ranges RangesOf(const Result& result, const RangeDomain& domain) {
  ranges::RequireFittingRanges(result, domain);
  const ContextView entry = ContextsOf(result)[0];
  Ranges report{.diagnostics = ranges::OtherDiagnostics(result),
                .assumptions = ranges::AssumptionsOf(result)};
  const std::vector<NodeView> parameters = entry.parameters();
  for (size_t at = 0; at < result.inputs().size(); ++at)
    ranges::AddEntry(report.inputs, result.inputs()[at], parameters[at].FactOf<RangeDomain>());
  for (const Value& value : result.values()) {
    if (const std::optional<NodeView> node = entry.Find(value.name))
      ranges::AddEntry(report.values, value, node->FactOf<RangeDomain>());
  }
  const NodeView returned = entry.result();
  const bool has_items = returned.type_view().kind() == TypeView::Kind::kTuple;
  std::vector<Value> outputs = result.outputs();
  if (has_items && outputs.size() == 1 && outputs[0].type.kind == Type::Kind::kTuple) {
    outputs.clear();
    for (const Type& item : result.outputs()[0].type.items)
      outputs.push_back({fmt::format("{}.{}", result.outputs()[0].name, outputs.size()), item});
  }
  for (size_t at = 0; at < outputs.size(); ++at)
    ranges::AddEntry(
        report.outputs, outputs[at],
        has_items ? returned.FactOfItem<RangeDomain>(at) : returned.FactOf<RangeDomain>());
  for (const bool is_certain : {true, false}) {
    for (const Diagnostic& diagnostic : result.diagnostics()) {
      if (ranges::IsHazard(diagnostic.code) &&
          diagnostic.code.starts_with(ranges::kPossible) != is_certain)
        report.hazards.push_back({diagnostic, is_certain});
    }
  }
  return report;
}

std::string ToJson(const Ranges& ranges) {
  JsonMembers bounds;
  std::vector<std::string> with_nan;
  std::set<std::string_view> seen;
  for (const auto* entries : {&ranges.inputs, &ranges.values, &ranges.outputs}) {
    for (const Ranges::Entry& entry : *entries) {
      if (!seen.insert(entry.name).second) continue;
      bounds.emplace_back(entry.name,
                          JsonArray({ranges::EndToJson(entry.range.low, -ranges::kInfinity),
                                     ranges::EndToJson(entry.range.high, ranges::kInfinity)}));
      if (entry.may_be_nan) with_nan.push_back(entry.name);
    }
  }
  std::vector<std::string> diagnostics;
  for (const Ranges::Hazard& hazard : ranges.hazards) {
    JsonMembers members = ranges::JsonOf(hazard.diagnostic);
    members.emplace_back("certain", hazard.is_certain ? "true" : "false");
    diagnostics.push_back(JsonObject(members));
  }
  for (const Diagnostic& diagnostic : ranges.diagnostics)
    diagnostics.push_back(JsonObject(ranges::JsonOf(diagnostic)));
  return JsonReport()
      .AddObject("ranges", bounds)
      .Add("may_be_nan", JsonStrings(with_nan))
      .Add("assumptions", JsonStrings(ranges.assumptions))
      .AddArray("diagnostics", diagnostics)
      .Text();
}

std::string ToSummary(const Ranges& ranges, bool verbose) {
  const size_t most = verbose ? SIZE_MAX : 5;
  return ranges::EntryLines("inputs\n", ranges.inputs, most) +
         (verbose ? ranges::EntryLines("values\n", ranges.values, most) : "") +
         ranges::EntryLines("outputs\n", ranges.outputs, most) + ranges::CountLine(ranges.values) +
         ranges::HazardLines(ranges.hazards, verbose ? SIZE_MAX : 2) +
         ranges::AssumptionLines(ranges.assumptions, verbose);
}

}  // namespace anfer
