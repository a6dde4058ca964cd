#include "analysis/symbolic/conjunction.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/facts.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/periodic_set.h"
#include "analysis/symbolic/polynomial.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

using ConditionKind = ConditionNode::Kind;
using Conjuncts = std::vector<Conjunct>;

constexpr int kMaxRounds = 4;
// Comparing each with all the others is quadratic, so longer lists keep what is implied.
constexpr size_t kMaxCompared = 48;
constexpr size_t kMaxTidiedParts = 8;
constexpr int kMaxTidyings = 1000;
constexpr int64_t kMaxAreaFactor = 1 << 16;

std::vector<ConditionId> PartsOf(const SizeTable& table, ConditionId condition,
                                 ConditionKind junction) {
  const ConditionNode& node = table[condition];
  if (node.kind != junction) return {condition};
  return {node.parts.begin(), node.parts.end()};
}

std::vector<ConditionId> ConditionsOf(std::span<const Conjunct> conjuncts) {
  std::vector<ConditionId> conditions;
  for (const Conjunct& conjunct : conjuncts) conditions.push_back(conjunct.condition);
  return conditions;
}

// The conditions `guard or ...` on one symbol that share a guard, which may be kNever.
struct Group {
  ConditionId guard;
  SizeId symbol;
  Conjuncts bodies;
};

class Simplifier {
 public:
  explicit Simplifier(const Algebra& algebra) : algebra_(algebra), table_(algebra.table()) {}

  Conjuncts Run(Conjuncts all) {
    for (int round = 0; round < kMaxRounds; ++round) {
      const std::vector<ConditionId> before = ConditionsOf(all);
      Conjuncts single;
      Conjuncts mixed;
      for (const Conjunct& each : Flattened(all)) {
        (SoleSymbol(table_, each.condition).valid() ? single : mixed).push_back(each);
      }
      all = Merged(single);
      const Algebra informed = algebra_.With(ConditionsOf(all));
      for (Conjunct& each : mixed) each.condition = Tidied(informed, each.condition);
      for (const Conjunct& each : Merged(Flattened(mixed))) all.push_back(each);
      if (ConditionsOf(all) == before) break;
    }
    all = Flattened(all);
    const auto never = absl::c_find_if(all, [](Conjunct each) { return each.condition == kNever; });
    if (never != all.end()) return {*never};
    DropImplied(all);
    absl::c_stable_sort(all, [](Conjunct a, Conjunct b) { return a.source < b.source; });
    return all;
  }

 private:
  Conjuncts Flattened(Conjuncts given) const {
    absl::c_stable_sort(given, [](Conjunct a, Conjunct b) { return a.source < b.source; });
    Conjuncts flat;
    ir::HashSet<ConditionId> seen;
    for (const Conjunct& each : given) {
      for (const ConditionId part : PartsOf(table_, each.condition, ConditionKind::kAnd)) {
        if (seen.insert(part).second) flat.push_back({part, each.source});
      }
    }
    return flat;
  }

  std::optional<PeriodicSet> Solve(ConditionId condition, SizeId symbol) const {
    return PeriodicSet::Solve(table_, condition, symbol, algebra_.Bounds(symbol));
  }

  // Splits a disjunction into its heaviest alternative, with those on the same symbol, and the
  // rest.
  std::optional<Group> AsGroup(Conjunct each) const {
    const std::vector<ConditionId> parts = PartsOf(table_, each.condition, ConditionKind::kOr);
    const SizeId symbol = parts.empty() ? SizeId{} : SoleSymbol(table_, parts.back());
    if (!symbol.valid()) return std::nullopt;
    std::vector<ConditionId> body;
    std::vector<ConditionId> guard;
    for (const ConditionId part : parts) {
      (SoleSymbol(table_, part) == symbol ? body : guard).push_back(part);
    }
    const Algebra plain(table_);
    if (!Solve(plain.Or(body), symbol)) return std::nullopt;
    return Group{plain.Or(guard), symbol, {{plain.Or(body), each.source}}};
  }

  Conjuncts Merged(const Conjuncts& given) const {
    Conjuncts merged;
    std::vector<Group> groups;
    ir::HashMap<std::pair<ConditionId, SizeId>, size_t> places;
    for (const Conjunct& each : given) {
      std::optional<Group> own = AsGroup(each);
      if (!own) {
        merged.push_back(each);
        continue;
      }
      const auto [place, is_new] = places.try_emplace({own->guard, own->symbol}, groups.size());
      if (is_new) {
        groups.push_back(*std::move(own));
      } else {
        groups[place->second].bodies.push_back(own->bodies[0]);
      }
    }
    for (const Group& group : groups) {
      for (const Conjunct& body : Described(group)) {
        const ConditionId guarded = algebra_.Or(group.guard, body.condition);
        if (guarded.valid()) merged.push_back({guarded, body.source});
      }
    }
    return merged;
  }

  // The bodies as bounds and residues, each owed to the body with which it first follows.
  Conjuncts Described(const Group& group) const {
    const std::vector<ConditionId> bodies = ConditionsOf(group.bodies);
    const std::optional<PeriodicSet> values = Solve(algebra_.And(bodies), group.symbol);
    const ConditionId whole = values ? values->Describe(algebra_, group.symbol) : ConditionId{};
    if (!whole.valid()) return group.bodies;
    Conjuncts described;
    for (const ConditionId part : PartsOf(table_, whole, ConditionKind::kAnd)) {
      const auto is_too_early = [&](const ConditionId& last) {
        const ConditionId known = algebra_.And(std::span(bodies.data(), &last + 1));
        const auto escapes = Solve(algebra_.And(known, algebra_.Not(part)), group.symbol);
        return !escapes || !escapes->empty();
      };
      const auto owed = std::partition_point(bodies.begin(), bodies.end() - 1, is_too_early);
      described.push_back({part, group.bodies[owed - bodies.begin()].source});
    }
    return described;
  }

  // A comparison of broadcast(a, b), as one of a where that is not 1 and of b elsewhere.
  ConditionId WithoutBroadcast(const Algebra& algebra, ConditionId comparison) const {
    const Polynomial p(table_, table_[comparison].size);
    for (const Term& term : p.terms()) {
      const SizeNode& node = table_[term.monomial];
      if (node.kind != SizeNode::Kind::kBroadcast || node.operands.size() != 2) continue;
      const auto with = [&](SizeId operand) {
        return algebra.ReplaceSizes(comparison, [&](SizeId) {
          return Polynomial(p).Remove(term.monomial).Add(operand, term.coefficient).Intern(table_);
        });
      };
      SizeId a = node.operands[0];
      SizeId b = node.operands[1];
      if (with(a) == kAlways) std::swap(a, b);
      const ConditionId is_one = algebra.Equal(a, SmallSize(1));
      const ConditionId cases =
          with(b) == kAlways
              ? algebra.Or(is_one, with(a))
              : algebra.Or(algebra.And(is_one, with(b)), algebra.And(algebra.Not(is_one), with(a)));
      if (cases.valid() && table_[cases].weight <= 2 * table_[comparison].weight) return cases;
    }
    return comparison;
  }

  // An equation between two areas, k*a*b == l*c*d, is one for each side if neither side of the
  // first is ever the shorter.
  ConditionId BySides(const Algebra& algebra, ConditionId comparison) const {
    const ConditionNode& node = table_[comparison];
    Polynomial p(table_, node.size);
    if (node.kind == ConditionKind::kNonZero || p.terms().size() != 2 || p.constant() != 0)
      return comparison;
    if (node.kind != ConditionKind::kZero &&
        algebra.IsLessEqual(node.size, SmallSize(0)) != Truth::kYes) {
      return comparison;
    }
    if (p.terms()[1].coefficient < 0) p.Scale(-1);
    const SizeList first = FactorsOf(table_, p.terms()[0].monomial);
    SizeList second = FactorsOf(table_, p.terms()[1].monomial);
    const int64_t k = -p.terms()[0].coefficient;
    const int64_t l = p.terms()[1].coefficient;
    const auto is_positive = [&](SizeId atom) { return algebra.Bounds(atom).lower >= 1; };
    if (first.size() != 2 || second.size() != 2 || k < 1 || k > kMaxAreaFactor / l ||
        !absl::c_all_of(first, is_positive) || !absl::c_all_of(second, is_positive)) {
      return comparison;
    }
    const auto times = [&](int64_t n, SizeId atom) { return algebra.Mul(SmallSize(n), atom); };
    for (int order = 0; order < 2; ++order, std::swap(second[0], second[1])) {
      for (int64_t i = 1; i <= k; ++i) {
        for (int64_t j = 1; j <= l && k % i == 0; ++j) {
          if (l % j != 0) continue;
          const SizeId gaps[] = {algebra.Sub(times(i, first[0]), times(j, second[0])),
                                 algebra.Sub(times(k / i, first[1]), times(l / j, second[1]))};
          const Interval both = Hull(algebra.Bounds(gaps[0]), algebra.Bounds(gaps[1]));
          if (both.lower < 0 && both.upper > 0) continue;
          return algebra.And(algebra.Equal(gaps[0], SmallSize(0)),
                             algebra.Equal(gaps[1], SmallSize(0)));
        }
      }
    }
    return comparison;
  }

  // Simplifies each part by what holds wherever that part matters.
  ConditionId Tidied(const Algebra& algebra, ConditionId given, int depth = 0) {
    if (--tidyings_left_ < 0) return given;
    const ConditionId condition = algebra.Simplify(given);
    const ConditionNode& node = table_[condition];
    if (table_[given].weight > Facts::kMaxWeight && node.weight > Facts::kMaxWeight) return given;
    if (node.size.valid()) {
      // The solver for one symbol proves more than simplifying does.
      if (depth == 2 && SoleSymbol(table_, condition).valid() &&
          algebra.With(algebra.Not(condition)).IsContradictory()) {
        return kAlways;
      }
      const ConditionId sides = BySides(algebra, condition);
      return sides != condition && sides.valid() ? sides : WithoutBroadcast(algebra, condition);
    }
    if (node.parts.size() > kMaxTidiedParts || depth == 2) return condition;
    const bool is_and = node.kind == ConditionKind::kAnd;
    std::vector<ConditionId> parts(node.parts.begin(), node.parts.end());
    for (size_t at = parts.size(); at-- > 0;) {
      std::vector<ConditionId> others;
      for (size_t other = 0; other < parts.size(); ++other) {
        if (other != at) others.push_back(is_and ? parts[other] : algebra.Not(parts[other]));
      }
      const Algebra informed = algebra.With(others);
      if (informed.IsContradictory()) return is_and ? kNever : kAlways;
      const ConditionId simpler = informed.With(parts[at]).IsContradictory()
                                      ? kNever
                                      : Tidied(informed, parts[at], depth + 1);
      if (table_[simpler].weight <= 2 * table_[parts[at]].weight) parts[at] = simpler;
    }
    const ConditionId result = is_and ? algebra.And(parts) : algebra.Or(parts);
    return result.valid() ? result : condition;
  }

  // Tries the heaviest first, and of equals the latest.
  void DropImplied(Conjuncts& all) const {
    if (all.size() > kMaxCompared) return;
    absl::c_stable_sort(all, [&](Conjunct a, Conjunct b) {
      return table_[a.condition].weight < table_[b.condition].weight;
    });
    for (size_t at = all.size(); at-- > 0;) {
      std::vector<ConditionId> facts = ConditionsOf(all);
      facts[at] = algebra_.Not(facts[at]);
      // A plain bound or residue is worth stating even where a mixed condition implies it.
      if (SoleSymbol(table_, facts[at]).valid()) {
        std::erase_if(facts, [&](ConditionId fact) { return !SoleSymbol(table_, fact).valid(); });
      }
      if (!HasWitness(algebra_, facts) && algebra_.With(facts).IsContradictory())
        all.erase(all.begin() + static_cast<ptrdiff_t>(at));
    }
  }

  const Algebra& algebra_;
  SizeTable& table_;
  int tidyings_left_ = kMaxTidyings;
};

}  // namespace

std::vector<Conjunct> SimplifyConjunction(const Algebra& algebra,
                                          std::span<const ConditionId> conditions) {
  Conjuncts all;
  for (size_t at = 0; at < conditions.size(); ++at) {
    if (conditions[at].valid()) all.push_back({conditions[at], at});
  }
  return Simplifier(algebra).Run(std::move(all));
}

}  // namespace anfer::analysis
