#include "analysis/domain/fact_table.h"

#include <utility>

#include "analysis/support/hash.h"

namespace anfer::analysis {

FactTable::FactTable(std::vector<std::shared_ptr<const UserDomain>> domains)
    : domains_(std::move(domains)) {
  for (const auto& each : domains_) top_.push_back(each->Top());
  fixed_ = Make([](const UserDomain& each, size_t) { return each.OfStructure(); });
}

bool FactTable::Equal(std::span<const Fact> a, std::span<const Fact> b) const {
  for (size_t at = 0; at < size(); ++at) {
    if (!domain(at).Equal(a[at], b[at])) return false;
  }
  return true;
}

FactsId FactTable::Make(absl::FunctionRef<Fact(const UserDomain&, size_t)> fact_of) {
  Row row;
  uint64_t hash = 0;
  for (size_t at = 0; at < size(); ++at) {
    row.push_back(fact_of(domain(at), at));
    hash = Mix(hash, domain(at).Hash(row.back()));
  }
  if (Equal(row, top_)) return {};
  const auto matches = [&](std::span<const Fact> other) { return Equal(row, other); };
  return {rows_.Intern(hash, matches, [&](ir::Arena& /*arena*/) {
    const std::lock_guard lock(mutex_);
    return std::span<const Fact>(owned_.emplace_back(std::move(row)));
  })};
}

FactsId FactTable::Join(FactsId a, FactsId b) {
  if (a == b) return a;
  if (!a.valid() || !b.valid()) return {};
  return Make([&](const UserDomain& each, size_t at) { return each.Join(Get(a, at), Get(b, at)); });
}

FactsId FactTable::Widen(FactsId older, FactsId newer) {
  const FactsId joined = Join(older, newer);
  if (joined == older || !joined.valid()) return joined;
  return Make([&](const UserDomain& each, size_t at) {
    // The second join keeps the result sound even if the domain's widening is not.
    return each.Join(each.Widen(Get(older, at), Get(joined, at)), Get(joined, at));
  });
}

FactsId FactTable::Select(FactsId selector, FactsId chosen) {
  if (selector == fixed_ && fixed_.valid()) return chosen;
  return Make([&](const UserDomain& each, size_t at) {
    return each.Select(Get(selector, at), Get(chosen, at));
  });
}

FactsId FactTable::AtCall(FactsId argument) {
  if (!argument.valid()) return argument;
  return Make([&](const UserDomain& each, size_t at) { return each.AtCall(Get(argument, at)); });
}

FactsId FactTable::Generalize(FactsId id) {
  if (!id.valid()) return id;
  return Make([&](const UserDomain& each, size_t at) {
    return each.HasInfiniteChains() ? top_[at] : Get(id, at);
  });
}

std::optional<bool> FactTable::Decide(FactsId condition) const {
  std::optional<bool> truth;
  for (size_t at = 0; at < size() && !truth; ++at) truth = domain(at).Decide(Get(condition, at));
  return truth;
}

std::string FactTable::Describe(FactsId id) const {
  std::string text;
  for (size_t at = 0; at < size(); ++at) {
    if (domain(at).Equal(Get(id, at), top_[at])) continue;
    const std::string part = domain(at).Describe(Get(id, at));
    if (!part.empty()) text += (text.empty() ? "" : "; ") + part;
  }
  return text;
}

}  // namespace anfer::analysis
