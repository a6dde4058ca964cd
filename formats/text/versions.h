#pragma once

#include <functional>
#include <map>
#include <string>

#include "ir/primitive.h"

namespace anfer::formats::text {

// The version of the text format that the printer writes, and the newest that the parser reads.
inline constexpr int kFormatVersion = 1;

// A file's "opset" lines: the version that an operator has when it does not state one.
class Opsets {
 public:
  // False if the domain had a version already.
  bool Add(const std::string& domain, int version) {
    return versions_.emplace(domain, version).second;
  }
  const std::map<std::string, int, std::less<>>& all() const { return versions_; }

  int DefaultFor(const ir::Primitive& primitive) const {
    const std::optional<ir::Builtin> builtin = ir::FindBuiltin(primitive.name);
    if (primitive.domain.empty() && builtin && !ir::IsHigherOrder(*builtin)) return 0;
    const auto found = versions_.find(primitive.domain);
    if (found != versions_.end()) return found->second;
    return primitive.domain.empty() ? kUnstatedOpset : 1;
  }

 private:
  // Part of the format: a stored file keeps its meaning when anfer learns a newer operator set.
  static constexpr int kUnstatedOpset = 27;

  std::map<std::string, int, std::less<>> versions_;
};

}  // namespace anfer::formats::text
