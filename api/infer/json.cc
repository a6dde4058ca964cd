#include "anfer/json.h"

#include "anfer/files.h"

namespace anfer {
namespace {

std::string Bracketed(std::string_view brackets, const std::vector<std::string>& items,
                      bool has_lines) {
  std::string text(1, brackets[0]);
  for (const std::string& item : items) {
    if (&item != items.data()) text += has_lines ? "," : ", ";
    text.append(has_lines ? "\n    " : "").append(item);
  }
  return text.append(has_lines && !items.empty() ? "\n  " : "") + brackets[1];
}

std::vector<std::string> WithKeys(const JsonMembers& members) {
  std::vector<std::string> items;
  items.reserve(members.size());
  for (const auto& [key, value] : members) items.push_back(QuotedForJson(key) + ": " + value);
  return items;
}

}  // namespace

std::string JsonArray(const std::vector<std::string>& items) {
  return Bracketed("[]", items, /*has_lines=*/false);
}

std::string JsonObject(const JsonMembers& members) {
  return Bracketed("{}", WithKeys(members), /*has_lines=*/false);
}

std::string JsonStrings(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(QuotedForJson(text));
  return JsonArray(items);
}

JsonReport& JsonReport::Add(std::string_view key, std::string_view value) {
  text_.append(",\n  ").append(QuotedForJson(key)).append(": ").append(value);
  return *this;
}

JsonReport& JsonReport::AddArray(std::string_view key, const std::vector<std::string>& items) {
  return Add(key, Bracketed("[]", items, /*has_lines=*/true));
}

JsonReport& JsonReport::AddObject(std::string_view key, const JsonMembers& members) {
  return Add(key, Bracketed("{}", WithKeys(members), /*has_lines=*/true));
}

}  // namespace anfer
