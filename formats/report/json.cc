#include "formats/report/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <vector>

namespace anfer::formats::report {
namespace {

using Kind = ir::Type::Kind;

constexpr int kVersion = 1;

std::string JsonOf(const ir::Dim& dim) {
  if (dim.kind == ir::Dim::Kind::kUnknown) return "null";
  return dim.kind == ir::Dim::Kind::kNumber ? std::to_string(dim.number) : JsonString(dim.text);
}

std::string_view NameOf(Kind kind) {
  constexpr std::string_view kNames[] = {"unknown",  "scalar",   "tensor", "sparse",   "tuple",
                                         "sequence", "optional", "map",    "reference"};
  return kNames[static_cast<size_t>(kind)];
}

template <typename Item>
std::string ArrayOf(const std::vector<Item>& items, std::string (*spell)(const Item&)) {
  std::string text = "[";
  for (const Item& item : items) text.append(&item == items.data() ? "" : ",").append(spell(item));
  return text + "]";
}

std::string JsonOf(const ir::Type& type) {
  std::string text = fmt::format(
      R"({{"dtype":{},"shape":{})",
      type.dtype == ir::DType::kUnknown ? "null" : JsonString(ir::LongName(type.dtype)),
      type.has_rank || type.kind == Kind::kScalar ? ArrayOf(type.dims, JsonOf) : "null");
  if (type.kind != Kind::kTensor) text += fmt::format(R"(,"kind":"{}")", NameOf(type.kind));
  if (!type.children.empty()) text.append(R"(,"items":)").append(ArrayOf(type.children, JsonOf));
  return text + "}";
}

std::string MembersOf(const ir::Place& place, const std::string& message) {
  return fmt::format(
      R"("node":{}{},"message":{})", place.node.empty() ? "null" : JsonString(place.node),
      place.line == 0 ? "" : fmt::format(R"(,"line":{},"column":{})", place.line, place.column),
      JsonString(message));
}

std::string JsonOf(const ir::Note& note) {
  return fmt::format("{{{}}}", MembersOf(note.place, note.message));
}

std::string JsonOf(const ir::Diagnostic& diagnostic) {
  std::string text =
      fmt::format(R"({{"severity":"{}","code":{},{})",
                  diagnostic.severity == ir::Severity::kError ? "error" : "warning",
                  JsonString(diagnostic.code), MembersOf(diagnostic.place, diagnostic.message));
  if (!diagnostic.notes.empty())
    text.append(R"(,"notes":)").append(ArrayOf(diagnostic.notes, JsonOf));
  return text + "}";
}

std::string JsonOf(const Claim& claim) {
  return fmt::format(R"({{"condition":{},"node":{}}})", JsonString(claim.condition),
                     JsonString(claim.node));
}

std::string JsonOf(const Unknown& unknown) {
  return fmt::format(R"({{"name":{},"node":{},"bounds":[{},{}]}})", JsonString(unknown.name),
                     JsonString(unknown.node), JsonOf(unknown.lower), JsonOf(unknown.upper));
}

std::string JsonOf(const Case& each) {
  const Report& report = *each.report;
  std::string outputs;
  for (const Entry& entry : report.outputs) {
    outputs += fmt::format("{}{}:{}", outputs.empty() ? "" : ",", JsonString(entry.name),
                           JsonOf(report.types[entry.type]));
  }
  return fmt::format(R"({{"condition":{},"outputs":{{{}}},"requirements":{},"assumptions":{},)"
                     R"("unknowns":{},"diagnostics":{}}})",
                     JsonString(each.condition), outputs, ArrayOf(report.requirements, JsonOf),
                     ArrayOf(report.assumptions, JsonOf), ArrayOf(report.unknowns, JsonOf),
                     ArrayOf(report.diagnostics, JsonOf));
}

class Writer {
 public:
  Writer(const Report& report, bool one_line)
      : report_(report), outer_(one_line ? "" : "\n  "), inner_(one_line ? "" : "\n    ") {
    for (const ir::Type& type : report.types) types_.push_back(JsonOf(type));
    text_ = fmt::format("{{{}\"version\":{}", outer_, kVersion);
  }

  void Member(std::string_view name, std::string_view value) {
    text_ += fmt::format(",{}\"{}\":{}", outer_, name, value);
  }

  std::string Finish(std::span<const Case> cases) && {
    Entries("inputs", report_.inputs);
    Entries("outputs", report_.outputs);
    Entries("values", report_.values);
    List("requirements", report_.requirements);
    List("assumptions", report_.assumptions);
    List("unknowns", report_.unknowns);
    List("diagnostics", report_.diagnostics);
    if (!cases.empty()) List("cases", std::vector(cases.begin(), cases.end()));
    return std::move(text_) + (outer_.empty() ? "}\n" : "\n}\n");
  }

 private:
  template <typename Item, typename Spell>
  void Group(std::string_view name, std::string_view brackets, const std::vector<Item>& items,
             Spell spell) {
    Member(name, brackets.substr(0, 1));
    for (const Item& item : items) {
      if (&item != items.data()) text_ += ',';
      text_.append(inner_).append(spell(item));
    }
    text_.append(items.empty() ? "" : outer_).append(brackets.substr(1));
  }

  void Entries(std::string_view name, const std::vector<Entry>& entries) {
    Group(name, "{}", entries,
          [this](const Entry& entry) { return JsonString(entry.name) + ":" + types_[entry.type]; });
  }

  template <typename Item>
  void List(std::string_view name, const std::vector<Item>& items) {
    Group(name, "[]", items, [](const Item& item) { return JsonOf(item); });
  }

  const Report& report_;
  std::string_view outer_;
  std::string_view inner_;
  std::vector<std::string> types_;
  std::string text_;
};

}  // namespace

// Only strings go through the library: its arrays and objects allocate in their destructors, which
// ends the process when memory is short.
std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false,
                                   nlohmann::json::error_handler_t::replace);
}

std::string ToJson(const Report& report, std::span<const Case> cases) {
  return Writer(report, false).Finish(cases);
}

std::string ToJsonLine(const Report& report, std::string_view file, std::span<const Case> cases) {
  Writer writer(report, true);
  writer.Member("file", JsonString(file));
  return std::move(writer).Finish(cases);
}

}  // namespace anfer::formats::report
