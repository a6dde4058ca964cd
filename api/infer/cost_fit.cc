#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "anfer/cost.h"
#include "anfer/symbolic_size.h"
#include "api/convert.h"

namespace anfer {
namespace {

// Requirements repeat with periods far below this.
constexpr int64_t kMostStepsDown = 1 << 14;

void CollectNames(const SymbolicSize& size, std::set<std::string>& names) {
  if (size.kind() == SymbolicSize::Kind::kName) names.insert(size.ToSize().text());
  for (const SymbolicSize& operand : size.operands()) CollectNames(operand, names);
}

std::string FreeSize(const Result& result, const SymbolicSize& peak) {
  std::set<std::string> names;
  CollectNames(peak, names);
  for (const UnknownSize& unknown : result.unknowns()) {
    if (names.contains(unknown.name))
      detail::Fail("bad-option",
                   fmt::format("the memory depends on the data, through '{}'", unknown.name));
  }
  if (peak.number())
    detail::Fail("bad-option", "the memory depends on no size, so none can be fitted");
  if (names.size() != 1) {
    if (names.empty()) names.insert(result.sizes().names().begin(), result.sizes().names().end());
    detail::Fail("bad-option", fmt::format("the memory depends on {}; bind all but one to numbers",
                                           fmt::join(names, ", ")));
  }
  return *names.begin();
}

}  // namespace

Fit LargestFit(const Result& result, const Cost& cost, int64_t bytes) {
  const Sizes& sizes = result.sizes();
  const SymbolicSize peak = sizes.Read(cost.total.peak_bytes);
  const std::string name = FreeSize(result, peak);
  const SymbolicSize needed = peak + cost.weight_bytes;
  const auto fits = [&](int64_t value) {
    const std::optional<int64_t> used = needed.Evaluate({{name, value}});
    return used && *used <= bytes;
  };
  const SymbolicSize free = sizes.Read(name);
  const int64_t lowest = std::max<int64_t>(free.lowest().value_or(1), 1);
  int64_t low = lowest;
  for (int64_t high = free.highest().value_or(bytes); low < high;) {
    const int64_t middle = high - (high - low) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  for (int64_t value = low; value >= std::max(lowest, low - kMostStepsDown); --value) {
    const auto holds = [&](const std::string& fact) {
      return sizes.Holds(fact, {{name, value}}).value_or(true);
    };
    if (fits(value) && std::all_of(sizes.facts().begin(), sizes.facts().end(), holds))
      return {name, value, needed.Evaluate({{name, value}}).value_or(0)};
  }
  detail::Fail("no-fit",
               fmt::format("no accepted value of '{}' fits in {} bytes; the weights take {}", name,
                           bytes, cost.weight_bytes));
}

int64_t ParseBytes(std::string_view text) {
  constexpr double kMostBytes = 0x1p62;
  constexpr std::string_view kPrefixes = "kmgt";
  const std::string lower = absl::AsciiStrToLower(absl::string_view(text.data(), text.size()));
  double number = -1;
  const char* end = absl::from_chars(lower.data(), lower.data() + lower.size(), number).ptr;
  const std::string unit(
      absl::StripAsciiWhitespace(absl::string_view(end, lower.data() + lower.size() - end)));
  const size_t prefix = unit.empty() ? std::string_view::npos : kPrefixes.find(unit[0]);
  const std::string rest = unit.substr(prefix == std::string_view::npos ? 0 : 1);
  if (prefix != std::string_view::npos) number *= std::pow(rest == "b" ? 1000 : 1024, prefix + 1);
  const bool is_unit =
      rest.empty() || rest == "b" || (rest == "ib" && prefix != std::string_view::npos);
  if (!is_unit || !(number >= 0 && number <= kMostBytes)) {
    detail::Fail("bad-option",
                 fmt::format("'{}' is no number of bytes, such as 500MB or 8GiB", text));
  }
  return static_cast<int64_t>(number);
}

}  // namespace anfer
