#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "analysis/domain/user_domain.h"
#include "analysis/support/intern_table.h"

namespace anfer::analysis {

// The product of the users' domains of one analysis. It interns rows that hold one fact for each
// domain, and the invalid id stands for the row in which every fact is top. Thread-safe.
class FactTable {
 public:
  using Fact = UserDomain::Fact;

  explicit FactTable(std::vector<std::shared_ptr<const UserDomain>> domains);

  size_t size() const { return domains_.size(); }
  const UserDomain& domain(size_t position) const { return *domains_[position]; }
  const Fact& Get(FactsId id, size_t position) const {
    return id.valid() ? rows_[id.index][position] : top_[position];
  }
  FactsId Make(absl::FunctionRef<Fact(const UserDomain&, size_t position)> fact_of);

  // The facts of a structure that no run-time value has chosen.
  FactsId fixed() const { return fixed_; }

  FactsId Join(FactsId a, FactsId b);
  FactsId Widen(FactsId older, FactsId newer);
  FactsId Select(FactsId selector, FactsId chosen);
  FactsId AtCall(FactsId argument);
  // Keeps the facts of the domains without infinite chains, which cannot make keys without end.
  FactsId Generalize(FactsId id);
  std::optional<bool> Decide(FactsId condition) const;
  // Empty if no domain has anything to say.
  std::string Describe(FactsId id) const;

 private:
  using Row = std::vector<Fact>;

  bool Equal(std::span<const Fact> a, std::span<const Fact> b) const;

  std::vector<std::shared_ptr<const UserDomain>> domains_;
  Row top_;
  InternTable<std::span<const Fact>> rows_;
  std::mutex mutex_;        // Guards `owned_`.
  std::vector<Row> owned_;  // Moving a row leaves its facts in place.
  FactsId fixed_;
};

}  // namespace anfer::analysis
