#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/symbolic/algebra.h"
#include "analysis/symbolic/parse.h"
#include "analysis/symbolic/size_table.h"
#include "anfer/cost.h"
#include "anfer/symbolic_size.h"
#include "api/convert.h"

namespace anfer {
namespace {

// Requirements repeat with periods far below this.
constexpr int64_t kMostStepsDown = 1 << 14;

// Evaluates formulas in which one size is free. It puts numbers in as it reads, since a peak may
// have more parts than a formula can keep. A size that depends on the data takes its upper bound.
class OneSizeEvaluator {
 public:
  explicit OneSizeEvaluator(const Result& result)
      : names_(result.sizes().names().begin(), result.sizes().names().end()) {
    for (const UnknownSize& unknown : result.unknowns())
      upper_bounds_[unknown.name] = unknown.upper;
  }

  // Every free size gets `value`.
  std::optional<int64_t> Evaluate(const Size& size, int64_t value) {
    analysis::SizeTable table;
    std::map<std::string_view, analysis::SizeId> known;
    const analysis::SizeId result = Read(size, analysis::Algebra(table), value, known);
    return result.valid() ? table.AsConstant(result) : std::nullopt;
  }

  // Those that Evaluate has met.
  const std::set<std::string>& free_names() const { return free_names_; }

 private:
  analysis::SizeId Read(const Size& size, const analysis::Algebra& algebra, int64_t value,
                        std::map<std::string_view, analysis::SizeId>& known) {
    const auto resolve = [&](std::string_view name) -> analysis::SizeId {
      const auto bound = upper_bounds_.find(name);
      if (bound == upper_bounds_.end()) {
        if (!names_.contains(name)) return {};
        free_names_.emplace(name);
        return algebra.Constant(value);
      }
      if (!bound->second.known())
        detail::Fail("no-fit", fmt::format("the memory depends on the data, through '{}'", name));
      const auto [entry, is_new] = known.try_emplace(bound->first);
      if (is_new) entry->second = Read(bound->second, algebra, value, known);
      return entry->second;
    };
    return ParseSize(algebra, size.text(), resolve).id;
  }

  std::set<std::string, std::less<>> names_;
  std::map<std::string, Size, std::less<>> upper_bounds_;
  std::set<std::string> free_names_;
};

std::string FreeSize(OneSizeEvaluator& evaluator, const Size& peak) {
  // Large enough for no divisor to be 0, and small enough for no product to overflow.
  constexpr int64_t kTypical = 256;
  evaluator.Evaluate(peak, kTypical);
  const std::set<std::string>& names = evaluator.free_names();
  if (names.empty())
    detail::Fail("bad-option", "the memory depends on no size, so none can be fitted");
  if (names.size() > 1) {
    detail::Fail("bad-option", fmt::format("the memory depends on {}; bind all but one to numbers",
                                           fmt::join(names, ", ")));
  }
  return *names.begin();
}

Fit FitOfPeak(const Result& result, const Size& peak_bytes, int64_t weight_bytes, int64_t bytes) {
  const Sizes& sizes = result.sizes();
  OneSizeEvaluator evaluator(result);
  const std::string name = FreeSize(evaluator, peak_bytes);
  const auto peak_at = [&](int64_t value) { return evaluator.Evaluate(peak_bytes, value); };
  const auto fits = [&](int64_t value) {
    const std::optional<int64_t> peak = peak_at(value);
    return peak && *peak <= bytes - weight_bytes;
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
    if (std::all_of(sizes.facts().begin(), sizes.facts().end(), holds) && fits(value))
      return {name, value, weight_bytes + peak_at(value).value_or(0)};
  }
  detail::Fail("no-fit",
               fmt::format("no accepted value of '{}' fits in {} bytes; the weights take {}", name,
                           bytes, weight_bytes));
}

}  // namespace

// A runtime loads the weights of all cases. The tightest case decides.
Fit LargestFit(const Result& result, const Cost& cost, int64_t bytes) {
  std::optional<Fit> tightest;
  for (const auto& [condition, part] : cost.cases) {
    const auto side = std::ranges::find(result.cases(), condition, &Case::condition);
    if (side == result.cases().end()) detail::Fail("bad-option", "the cost is another result's");
    Fit fit = FitOfPeak(side->result, part.total.peak_bytes, cost.weight_bytes, bytes);
    if (tightest && tightest->name != fit.name) {
      detail::Fail("bad-option", fmt::format("the memory depends on {}, {}; bind one to a number",
                                             tightest->name, fit.name));
    }
    if (!tightest || fit.value < tightest->value) tightest = std::move(fit);
  }
  return tightest ? *tightest : FitOfPeak(result, cost.total.peak_bytes, cost.weight_bytes, bytes);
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
