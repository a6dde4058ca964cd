#include "formats/report/folding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

namespace anfer::formats::report {
namespace {

constexpr size_t kFewestFolded = 3;
constexpr size_t kMostNumbersInAName = 4;

struct NumberedName {
  std::string before;
  int number;
  std::string after;
};

// Splits the name at its `nth` run of digits, if that is how its number prints.
std::optional<NumberedName> SplitAtNumber(const std::string& name, size_t nth) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr size_t kLongest = 9;
  size_t start = 0;
  size_t end = 0;
  for (size_t run = 0; run <= nth; ++run) {
    start = name.find_first_of(kDigits, end);
    if (start == std::string::npos) return std::nullopt;
    end = std::min(name.find_first_not_of(kDigits, start), name.size());
  }
  if (end - start > kLongest || (name[start] == '0' && end - start > 1)) return std::nullopt;
  return NumberedName{name.substr(0, start), std::stoi(name.substr(start, end - start)),
                      name.substr(end)};
}

// "0..3,7"
std::string Ranges(std::vector<int> numbers) {
  std::sort(numbers.begin(), numbers.end());
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("..{}", numbers[last]);
  }
  return text;
}

}  // namespace

Rows Folded(Rows rows) {
  struct Group {
    std::vector<size_t> rows;
    std::vector<int> numbers;
  };
  enum class State : uint8_t { kOpen, kFolded, kGone };
  std::vector<State> states(rows.size());
  for (size_t nth = 0; nth < kMostNumbersInAName; ++nth) {
    std::map<std::tuple<std::string, std::string, std::string>, Group> groups;
    for (size_t at = 0; at < rows.size(); ++at) {
      const std::optional<NumberedName> name = SplitAtNumber(rows[at].first, nth);
      if (!name || states[at] != State::kOpen) continue;
      Group& group = groups[{name->before, name->after, rows[at].second}];
      group.rows.push_back(at);
      group.numbers.push_back(name->number);
    }
    for (const auto& [key, group] : groups) {
      if (group.rows.size() < kFewestFolded) continue;
      for (const size_t at : group.rows) states[at] = State::kGone;
      states[group.rows[0]] = State::kFolded;
      rows[group.rows[0]].first =
          fmt::format("{}{{{}}}{}", std::get<0>(key), Ranges(group.numbers), std::get<1>(key));
    }
  }
  Rows kept;
  for (size_t at = 0; at < rows.size(); ++at) {
    if (states[at] != State::kGone) kept.push_back(std::move(rows[at]));
  }
  return kept;
}

}  // namespace anfer::formats::report
