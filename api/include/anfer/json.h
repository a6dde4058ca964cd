#pragma once

// Writes JSON as anfer's own reports are laid out. Strings come from QuotedForJson in
// anfer/files.h, and every value here is JSON already.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "anfer/export.h"

namespace anfer {

using JsonMembers = std::vector<std::pair<std::string, std::string>>;

// These two write one line.
ANFER_API std::string JsonArray(const std::vector<std::string>& items);
ANFER_API std::string JsonObject(const JsonMembers& members);
// An array of texts, which it quotes.
ANFER_API std::string JsonStrings(const std::vector<std::string>& texts);

// An object with a line for each member, of which the first is the version.
class ANFER_API JsonReport {
 public:
  JsonReport& Add(std::string_view key, std::string_view value);
  // These two give a line to each item too.
  JsonReport& AddArray(std::string_view key, const std::vector<std::string>& items);
  JsonReport& AddObject(std::string_view key, const JsonMembers& members);

  std::string Text() const { return text_ + "\n}\n"; }

 private:
  std::string text_ = "{\n  \"version\": 1";
};

}  // namespace anfer
