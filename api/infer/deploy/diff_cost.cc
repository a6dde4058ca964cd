// The differences in cost, none of which is a break.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "anfer/cost.h"
#include "api/infer/deploy/differences.h"
#include "api/state.h"

namespace anfer::detail {
namespace {

// For JSON, and for people.
constexpr std::pair<const char*, const char*> kTotalNames[] = {{"parameters", "parameters"},
                                                               {"weight_bytes", "bytes of weights"},
                                                               {"multiply_adds", "multiply-adds"},
                                                               {"peak_bytes", "peak live bytes"}};

struct Totals {
  explicit Totals(const Result& result) {
    const Cost cost = CostOf(result);
    figures = {cost.total.parameters, cost.weight_bytes, cost.total.multiply_adds,
               cost.total.peak_bytes};
    is_whole = cost.uncounted.empty();
  }

  std::array<Size, std::size(kTotalNames)> figures;
  bool is_whole = true;
};

void CompareTotals(Comparison& models, Witnesses& witnesses) {
  constexpr size_t kLongestFormulas = 60;
  constexpr int64_t kTypicalSize = 32;
  const InputSizes& sizes = models.sizes;
  const Totals before(models.before);
  const Totals after(models.after);
  const std::vector<ConditionId> conditions = sizes.Accepted(models.before);
  const Premises accepted(sizes.algebra(), conditions);
  const auto add = [&](const std::string& subject, std::string message) {
    models.Add({Difference::Kind::kChange, "cost", subject, std::move(message)});
  };
  std::vector<size_t> long_ones;
  for (size_t at = 0; at < before.figures.size(); ++at) {
    const auto [name, words] = kTotalNames[at];
    const Size& was = before.figures[at];
    const SizeId read = models.translation.Read(after.figures[at]);
    const std::optional<int64_t> number = sizes.algebra().table().AsConstant(read);
    const Size is = number ? Size(*number) : Size(read.valid() ? sizes.Spell(read) : "");
    models.diff.cost.push_back({name, was, is});
    if (accepted.Prove(sizes.algebra().Equal(sizes.reader().Read(was), read))) continue;
    if (is.known() && was.text().size() + is.text().size() <= kLongestFormulas) {
      add(name, fmt::format("{}: {} -> {}", words, was.text(), is.text()));
    } else {
      long_ones.push_back(at);
    }
  }
  // Long formulas are compared at sizes that both models accept.
  std::vector<ConditionId> shared = conditions;
  for (const DeclaredSize& size : models.declared)
    shared.push_back(sizes.algebra().Equal(size.given, size.declared));
  for (const Condition& requirement : models.after.requirements())
    shared.push_back(models.translation.ReadCondition(requirement.text));
  std::erase(shared, ConditionId{});
  const Trial* trial = long_ones.empty() ? nullptr : witnesses.Near(shared, kTypicalSize);
  const bool has_numbers = trial != nullptr && trial->after.ok();
  const Totals old_numbers = has_numbers ? Totals(trial->before) : before;
  const Totals new_numbers = has_numbers ? Totals(trial->after) : after;
  for (const size_t at : long_ones) {
    const auto [name, words] = kTotalNames[at];
    const Size& was = old_numbers.figures[at];
    const Size& is = new_numbers.figures[at];
    if (!has_numbers || !was.number() || !is.number()) {
      add(name, fmt::format("{}: not compared; 'anfer cost' gives each model's", words));
    } else if (was != is) {
      std::vector<std::string> where;
      for (const SizeId size : sizes.sizes())
        where.push_back(fmt::format("{}={}", sizes.Spell(size), trial->point.at(size)));
      add(name, fmt::format("{}: {} -> {}{}{}", words, was.text(), is.text(),
                            where.empty() ? "" : ", at ", fmt::join(where, ", ")));
    }
  }
  if (!before.is_whole || !after.is_whole)
    add("uncounted", "some cost is not counted; 'anfer cost' says which");
}

}  // namespace

void CompareCost(Comparison& models, Witnesses& witnesses) {
  try {
    CompareTotals(models, witnesses);
  } catch (const Error& error) {
    if (IsInterruption(error)) throw;
    models.Add({Difference::Kind::kChange, "cost", "",
                "cost: not compared; " + error.diagnostic().message});
  }
}

}  // namespace anfer::detail
