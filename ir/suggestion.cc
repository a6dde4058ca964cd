#include "ir/suggestion.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>

#include "ir/diagnostic.h"

namespace anfer::ir {
namespace {

// Insertions, deletions, replacements and swaps of neighbours, without regard to case. Any
// distance above `limit` may be given as limit + 1.
size_t EditDistance(std::string_view a, std::string_view b, size_t limit) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) > limit) return limit + 1;
  const auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
    if (*std::min_element(row.begin(), row.end()) > limit) return limit + 1;
  }
  return row.back();
}

}  // namespace

std::string DidYouMean(std::string_view wrong, const std::vector<std::string>& known) {
  constexpr size_t kLongest = 256;
  constexpr size_t kMostEdits = 6;
  if (wrong.size() > kLongest) return "";
  size_t limit = std::min(wrong.size() / 3, kMostEdits);
  const std::string* nearest = nullptr;
  for (const std::string& name : known) {
    const size_t distance = EditDistance(wrong, name, limit);
    // Ties go by spelling, since `known` may come from a hash table.
    if (name == wrong || distance > limit ||
        (nearest != nullptr && distance == limit && *nearest <= name)) {
      continue;
    }
    limit = distance;
    nearest = &name;
  }
  return nearest != nullptr ? " (did you mean '" + Printable(*nearest) + "'?)" : "";
}

}  // namespace anfer::ir
