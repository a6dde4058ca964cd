#include "formats/report/json.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <vector>

namespace anfer::formats::report {
namespace {

// Members keep their order. Objects of this type insert in linear time, so only small ones use it.
using Json = nlohmann::ordered_json;
using Kind = ir::Type::Kind;

constexpr int kVersion = 1;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Json JsonOf(const ir::Dim& dim) {
  if (dim.kind == ir::Dim::Kind::kUnknown) return nullptr;
  return dim.kind == ir::Dim::Kind::kNumber ? Json(dim.number) : Json(dim.text);
}

std::string_view NameOf(Kind kind) {
  constexpr std::string_view kNames[] = {"unknown",  "scalar",   "tensor", "sparse",   "tuple",
                                         "sequence", "optional", "map",    "reference"};
  return kNames[static_cast<size_t>(kind)];
}

Json JsonOf(const ir::Type& type) {
  Json json = {{"dtype", nullptr}, {"shape", nullptr}};
  if (type.dtype != ir::DType::kUnknown) json["dtype"] = ir::LongName(type.dtype);
  if (type.has_rank || type.kind == Kind::kScalar) json["shape"] = Json::array();
  for (const ir::Dim& dim : type.dims) json["shape"].push_back(JsonOf(dim));
  if (type.kind != Kind::kTensor) json["kind"] = NameOf(type.kind);
  for (const ir::Type& child : type.children) json["items"].push_back(JsonOf(child));
  return json;
}

void AddPlace(Json& json, const ir::Place& place) {
  json["node"] = place.node.empty() ? Json() : Json(place.node);
  if (place.line == 0) return;
  json["line"] = place.line;
  json["column"] = place.column;
}

Json JsonOf(const ir::Diagnostic& diagnostic) {
  Json json = {{"severity", diagnostic.severity == ir::Severity::kError ? "error" : "warning"},
               {"code", diagnostic.code}};
  AddPlace(json, diagnostic.place);
  json["message"] = diagnostic.message;
  for (const ir::Note& note : diagnostic.notes) {
    Json entry;
    AddPlace(entry, note.place);
    entry["message"] = note.message;
    json["notes"].push_back(std::move(entry));
  }
  return json;
}

Json JsonOf(const Claim& claim) { return {{"condition", claim.condition}, {"node", claim.node}}; }

Json JsonOf(const Unknown& unknown) {
  return {{"name", unknown.name},
          {"node", unknown.node},
          {"bounds", Json::array({JsonOf(unknown.lower), JsonOf(unknown.upper)})}};
}

class Writer {
 public:
  Writer(const Report& report, bool one_line)
      : report_(report), outer_(one_line ? "" : "\n  "), inner_(one_line ? "" : "\n    ") {
    for (const ir::Type& type : report.types) types_.push_back(Dump(JsonOf(type)));
    text_ = fmt::format("{{{}\"version\":{}", outer_, kVersion);
  }

  void Member(std::string_view name, std::string_view value) {
    text_ += fmt::format(",{}\"{}\":{}", outer_, name, value);
  }

  std::string Finish() && {
    Entries("inputs", report_.inputs);
    Entries("outputs", report_.outputs);
    Entries("values", report_.values);
    List("requirements", report_.requirements);
    List("assumptions", report_.assumptions);
    List("unknowns", report_.unknowns);
    List("diagnostics", report_.diagnostics);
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
    Group(name, "[]", items, [](const Item& item) { return Dump(JsonOf(item)); });
  }

  const Report& report_;
  std::string_view outer_;
  std::string_view inner_;
  std::vector<std::string> types_;
  std::string text_;
};

}  // namespace

std::string JsonString(std::string_view text) { return Dump(text); }

std::string ToJson(const Report& report) { return Writer(report, false).Finish(); }

std::string ToJsonLine(const Report& report, std::string_view file) {
  Writer writer(report, true);
  writer.Member("file", JsonString(file));
  return std::move(writer).Finish();
}

}  // namespace anfer::formats::report
