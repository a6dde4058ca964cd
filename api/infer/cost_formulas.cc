#include "api/infer/cost_formulas.h"

#include <absl/algorithm/container.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/symbolic/format.h"

namespace anfer::cost {
namespace {

Size Greater(const Size& a, const Size& b, const Sizes& sizes) {
  // Proofs about longer formulas are dear, and seldom succeed.
  constexpr size_t kLongestCompared = 256;
  if (a.text().size() + b.text().size() > kLongestCompared)
    return fmt::format("max({}, {})", a.text(), b.text());
  Peak peak;
  peak.Add(a, sizes);
  peak.Add(b, sizes);
  return peak.Value();
}

// A run of steps, each of which changes the live bytes.
struct Stretch {
  Sum change;   // From before its first step to after its last.
  Sum highest;  // The most after any step, counted from before the first.
};

// Halving states each change once for each level, where a maximum of all the running totals would
// state it once for each step.
Stretch Summarize(std::span<const Sum> steps, const Sizes& sizes) {
  if (steps.size() == 1) return {steps[0], steps[0]};
  Stretch early = Summarize(steps.first(steps.size() / 2), sizes);
  Stretch late = Summarize(steps.subspan(steps.size() / 2), sizes);
  late.highest.Add(early.change);
  late.change.Add(early.change);
  Sum highest = early.highest.TakeCommon(late.highest);
  if (early.highest.term_count() == 0 || late.highest.term_count() == 0) {
    highest.Add(early.highest);
    highest.Add(late.highest);
  } else {
    highest.Add(Greater(early.highest.Total(sizes), late.highest.Total(sizes), sizes), 1);
  }
  return {std::move(late.change), std::move(highest)};
}

// fmt cannot print the standard stand-in for a 128-bit integer.
std::string Decimal(platform::Int128 number) {
  constexpr int64_t kBase = 1'000'000'000'000'000'000;
  const auto low = static_cast<int64_t>(number % kBase);
  if (number == low) return fmt::to_string(low);
  return fmt::format("{}{:018}", Decimal(number / kBase), low < 0 ? -low : low);
}

}  // namespace

Size Simplest(const Size& size, const Sizes& sizes) {
  // Nested calls can double a formula's text at each level.
  constexpr size_t kLongest = 1 << 24;
  try {
    const Size simple = sizes.Simplify(size);
    // A name such as "a + b" stands bare when it is alone, and must not be read as a sum.
    const bool is_odd_name = !analysis::IsPlainName(simple.text()) &&
                             absl::c_linear_search(sizes.names(), simple.text());
    if (is_odd_name) return "(" + simple.text() + ")";
    return simple.known() ? simple : size;
  } catch (const Error&) {
    if (size.text().size() > kLongest) throw;
    return size;
  }
}

Size BytesOf(const Type& type) {
  const int bits = BitWidth(type.dtype);
  if (!type.shape || bits == 0) return {};
  Size elements = 1;
  for (const Size& size : *type.shape) elements = elements * size;
  return bits % 8 == 0 ? elements * (bits / 8) : (elements * bits + 7) / 8;
}

void Sum::AddTerm(const std::string& term, Count times) {
  if ((terms_[term] += times) == 0) terms_.erase(term);
}

void Sum::Add(const Size& term, int64_t times) {
  AddTerm(term.number() ? "1" : term.text(), Count{term.number().value_or(1)} * times);
}

void Sum::Add(const Sum& other) {
  for (const auto& [term, times] : other.terms_) AddTerm(term, times);
}

Sum Sum::TakeCommon(Sum& other) {
  Sum common;
  for (const Sum* sum : {this, &other}) {
    for (const auto& entry : sum->terms_) {
      const auto times_in = [&](const Sum& each) {
        const auto found = each.terms_.find(entry.first);
        return found == each.terms_.end() ? Count{0} : found->second;
      };
      const Count least = std::min(times_in(*this), times_in(other));
      if (least != 0) common.terms_[entry.first] = least;
    }
  }
  for (const auto& [term, times] : common.terms_) {
    AddTerm(term, -times);
    other.AddTerm(term, -times);
  }
  return common;
}

Size Sum::Total(const Sizes& sizes) const {
  if (terms_.empty()) return 0;
  std::string text;
  for (const auto& [term, times] : terms_) {
    if (!text.empty()) text += " + ";
    if (term == "1") {
      text += Decimal(times);
    } else {
      text += times == 1 ? term : fmt::format("{}*({})", Decimal(times), term);
    }
  }
  return Simplest(text, sizes);
}

void Peak::Add(const Size& size, const Sizes& sizes) {
  // Comparing each formula with all others would take quadratic time.
  constexpr ptrdiff_t kMostCompared = 32;
  if (!seen_.insert(size.text()).second) return;
  const auto at_most = [&](const Size& a, const Size& b) {
    if (a.number() && b.number()) return *a.number() <= *b.number();
    try {
      return sizes.Provably("(" + a.text() + ") <= (" + b.text() + ")");
    } catch (const Error&) {
      return false;  // They are too large to compare.
    }
  };
  const ptrdiff_t compared = std::min(std::ssize(front_), kMostCompared);
  if (std::any_of(front_.rbegin(), front_.rbegin() + compared,
                  [&](const Size& other) { return at_most(size, other); })) {
    return;
  }
  front_.erase(std::remove_if(front_.end() - compared, front_.end(),
                              [&](const Size& other) { return at_most(other, size); }),
               front_.end());
  front_.push_back(size);
}

Size Peak::Value() const {
  if (front_.size() <= 1) return front_.empty() ? Size(0) : front_[0];
  std::string text;
  for (const Size& size : front_) text += (text.empty() ? "max(" : ", ") + size.text();
  return text + ")";
}

// Whether so many formulas are live at once that their total is too dear to write out at each node.
bool LiveBytes::IsWide() const {
  constexpr size_t kMostTerms = 64;
  Sum live;
  return std::any_of(events_.begin(), events_.end(), [&](const Event& event) {
    live.Add(event.bytes, event.times);
    return live.term_count() > kMostTerms;
  });
}

Size LiveBytes::PeakOfWide(const std::string& operator_name, const Sizes& sizes) const {
  std::vector<Sum> steps(1);
  for (const Event& event : events_) {
    if (event.times != 0) steps.back().Add(event.bytes, event.times);
    if (event.times == 0 && event.operator_name == operator_name) steps.emplace_back();
  }
  steps.pop_back();
  return Summarize(steps, sizes).highest.Total(sizes);
}

std::map<std::string, Peak> LiveBytes::Peaks(const Sizes& sizes) const {
  std::map<std::string, Peak> peaks;
  const bool is_wide = IsWide();
  Sum live;
  for (const auto& [bytes, times, name] : events_) {
    if (times != 0) {
      live.Add(bytes, times);
    } else if (!is_wide) {
      peaks[name].Add(live.Total(sizes), sizes);
    } else if (!peaks.contains(name)) {
      peaks[name].Add(PeakOfWide(name, sizes), sizes);
    }
  }
  return peaks;
}

}  // namespace anfer::cost
