#include "analysis/symbolic/facts.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "analysis/symbolic/interval.h"
#include "analysis/symbolic/memoized.h"
#include "analysis/symbolic/prover.h"
#include "platform/per_thread.h"

namespace anfer::analysis {
namespace {

using ConditionKind = ConditionNode::Kind;

constexpr int kMaxSolvingRounds = 4;
constexpr int kMaxRewriteDepth = 8;
constexpr size_t kConditionsForSolvingFirst = 4;
constexpr size_t kMaxSymbolsSolvedFirst = 8;
// More would slow every comparison down.
constexpr size_t kMaxInequalities = 32;
constexpr size_t kMaxEquations = 64;
constexpr size_t kMaxOthers = 48;
constexpr size_t kMaxSingleSymbolFacts = 1024;

bool IsOneSymbol(const SizeTable& table, const Polynomial& p) {
  return p.terms().size() == 1 && table.AsSymbol(p.terms()[0].monomial) != nullptr;
}

// The atom that an equation `p == 0` is best read as defining, or the invalid id.
SizeId ChooseDefined(SizeTable& table, const Polynomial& p) {
  SizeId best;
  std::tuple<bool, uint32_t, bool, uint32_t, std::string_view> best_rank;
  for (const Term& term : p.terms()) {
    const SizeNode& node = table[term.monomial];
    if (std::abs(term.coefficient) != 1 || node.kind == SizeNode::Kind::kProduct) continue;
    const SizeId rest = Polynomial(p).Remove(term.monomial).Scale(-term.coefficient).Intern(table);
    if (!rest.valid() || table.Mentions(rest, term.monomial)) continue;
    // What is in the inputs' terms stays so, and sizes stay free of tensors' elements.
    if ((table.HasLocal(rest) && !node.has_local) || (table.HasData(rest) && !node.has_data)) {
      continue;
    }
    const bool is_symbol = node.symbol != nullptr;
    const std::tuple rank(node.has_local, node.weight, table.BoundsOf(rest).lower >= 0,
                          is_symbol ? node.symbol->site : 0, is_symbol ? node.symbol->name : "");
    if (!best.valid() || rank > best_rank) {
      best = term.monomial;
      best_rank = rank;
    }
  }
  return best;
}

// As Memoized, for Algebra::With. Its table may be gone, but then no query has its fact set.
struct RecentExtension {
  FactSetId base = FactSetId::kUnsettled;
  absl::InlinedVector<ConditionId, 4> conditions;
  std::optional<Algebra> extended;
};

RecentExtension& SlotFor(FactSetId base, std::span<const ConditionId> conditions) {
  struct Extensions {
    std::vector<RecentExtension> slots = std::vector<RecentExtension>(128);
  };
  std::vector<RecentExtension>& slots = platform::PerThread<Extensions>().slots;
  auto hash = static_cast<uint64_t>(base);
  for (const ConditionId condition : conditions) hash = Mix(hash, condition.index);
  return slots[(hash >> 20) % slots.size()];
}

}  // namespace

Algebra::Algebra(SizeTable& table, std::span<const ConditionId> facts)
    : table_(&table), fact_set_(table.fact_set()) {
  if (!facts.empty()) *this = With(facts);
}

Algebra Algebra::With(std::span<const ConditionId> facts) const {
  const auto says_nothing = [](ConditionId fact) { return fact == kAlways || !fact.valid(); };
  if (absl::c_all_of(facts, says_nothing)) return *this;
  if (fact_set_ == FactSetId::kUnsettled) return Facts::Extend(*this, facts);
  RecentExtension& recent = SlotFor(fact_set_, facts);
  if (recent.base != fact_set_ || !absl::c_equal(recent.conditions, facts)) {
    Algebra extended = Facts::Extend(*this, facts);
    recent = {fact_set_, {facts.begin(), facts.end()}, std::move(extended)};
  }
  return *recent.extended;
}

bool Algebra::IsContradictory() const { return facts_ != nullptr && facts_->contradictory(); }

SizeId Algebra::Simplify(SizeId size) const {
  if (facts_ == nullptr || !facts_->MayConcern(*table_, size)) return size;
  return Memoized(fact_set_, Query::kSimplifySize, size.index, 0, [&] { return Rewritten(size); });
}

SizeId Algebra::Rewritten(SizeId size) const {
  SizeId result = ReplaceAtoms(facts_->Rewrite(*this, size), [&](SizeId atom) {
    const Interval bounds = RoughBounds(*this, atom);
    if (IsPoint(bounds)) return Constant(bounds.lower);
    return ReplaceOperands(atom, [&](SizeId operand) { return Simplify(operand); });
  });
  result = facts_->Rewrite(*this, result);
  if (const SizeId split = facts_->SplitByPeriods(*table_, result); split != result) {
    const SizeId merged = facts_->MergePeriods(*table_, split);
    if (merged.valid() && table_->WeightOf(merged) <= 2 * table_->WeightOf(result)) result = merged;
  }
  return result.valid() ? result : size;
}

ConditionId Algebra::Simplify(ConditionId condition) const {
  if (facts_ == nullptr) return condition;
  return Memoized(fact_set_, Query::kSimplifyCondition, condition.index, 0, [&] {
    const ConditionId result = ReplaceSizes(condition, [&](SizeId size) { return Simplify(size); });
    return result.valid() ? result : condition;
  });
}

Algebra Facts::Extend(const Algebra& base, std::span<const ConditionId> conditions) {
  const auto facts =
      base.facts_ == nullptr ? std::make_shared<Facts>() : std::make_shared<Facts>(*base.facts_);
  Algebra algebra = base;
  algebra.facts_ = facts;
  algebra.fact_set_ = FactSetId::kUnsettled;
  facts->complete_ = false;
  std::vector<ConditionId> pending(conditions.begin(), conditions.end());
  if (base.facts_ == nullptr && pending.size() >= kConditionsForSolvingFirst) {
    facts->TakeBoundsAndResidues(algebra, pending);
  }
  for (int round = 1; !pending.empty(); ++round) {
    facts->has_news_ = false;
    facts->interim_fact_set_ = NewFactSetId();
    const size_t solved = facts->one_symbol_.size();
    for (const ConditionId condition : pending) facts->Add(algebra, condition);
    if (facts->one_symbol_.size() != solved || facts->has_news_) facts->SolveSingleSymbols(algebra);
    if (!facts->has_news_ || facts->contradictory_ || round == kMaxSolvingRounds) break;
    pending = facts->TakeUnsettled(algebra);
  }
  facts->retaken_.clear();
  algebra.fact_set_ = NewFactSetId();
  facts->complete_ = true;
  return algebra;
}

// The many requirements of a convolutional network come down to `height >= 32` and
// `height % 32 == 0`. Solving for that first saves holding each of them against the others.
void Facts::TakeBoundsAndResidues(const Algebra& algebra, std::vector<ConditionId>& conditions) {
  SizeTable& table = algebra.table();
  std::vector<std::pair<SizeId, ConditionId>> singles;
  for (const ConditionId condition : conditions) {
    if (!condition.valid() || table[condition].weight > kMaxWeight) continue;
    const SizeId symbol = SoleSymbol(table, condition);
    if (symbol.valid()) singles.emplace_back(symbol, condition);
  }
  SizeList tried;
  for (const auto& first : singles) {
    const SizeId symbol = first.first;
    if (absl::c_linear_search(tried, symbol)) continue;
    if (tried.size() == kMaxSymbolsSolvedFirst) return;
    tried.push_back(symbol);
    std::vector<ConditionId> parts;
    for (const auto& [about, part] : singles) {
      if (about == symbol) parts.push_back(part);
    }
    if (parts.size() < 2) continue;
    const ConditionId all = algebra.And(parts);
    const std::optional<PeriodicSet> values =
        PeriodicSet::Solve(table, all, symbol, table.BoundsOf(symbol));
    if (!values || values->empty()) continue;
    const PeriodicSet::Window window = values->NarrowestWindow();
    if (window.width > 1 || !values->Fills(window)) continue;
    Narrow(algebra, symbol, values->Hull());
    AddPeriod(table, symbol, *values);
    Note(table, all);
    if (window.period > 1) {
      const Algebra plain(table);
      const SizeId residue = plain.Mod(symbol, table.Constant(window.period));
      one_symbol_.emplace_back(symbol, plain.Equal(residue, table.Constant(window.first)));
      solved_[symbol] = {1, RoughBounds(algebra, symbol)};
    }
    std::erase_if(conditions, [&](ConditionId id) { return absl::c_linear_search(parts, id); });
  }
}

void Facts::Note(const SizeTable& table, ConditionId condition) {
  if (witnesses_ != 0) witnesses_ &= PointsWhere(table, condition);
  table.ForEachSymbol(condition, [&](SizeId symbol) { mentioned_parts_ |= table[symbol].parts; });
}

std::vector<ConditionId> Facts::TakeUnsettled(const Algebra& algebra) {
  SizeTable& table = algebra.table();
  const Algebra plain(table);
  std::vector<ConditionId> taken;
  retaken_ = equations_;
  for (const SizeId size : std::exchange(inequalities_, {})) {
    taken.push_back(table.InternCondition({.kind = ConditionKind::kNonNegative, .size = size}));
  }
  for (const Equation& equation : std::exchange(equations_, {})) {
    if (table.AsSymbol(equation.atom) != nullptr) {
      equations_.push_back(equation);
    } else {
      taken.push_back(plain.Equal(equation.atom, equation.value));
    }
  }
  taken.insert(taken.end(), others_.begin(), others_.end());
  others_.clear();
  return taken;
}

void Facts::Add(const Algebra& algebra, ConditionId condition, int depth) {
  if (contradictory_ || !condition.valid() || depth == kMaxRewriteDepth) return;
  const SizeTable& table = algebra.table();
  if (table[condition].kind != ConditionKind::kAnd && table[condition].weight > kMaxWeight) return;
  if (table[condition].kind != ConditionKind::kAnd) {
    Algebra for_now = algebra;  // Nothing changes the facts while this is in use.
    for_now.fact_set_ = interim_fact_set_;
    condition = for_now.Simplify(condition);
  }
  if (condition == kNever) contradictory_ = true;
  if (condition == kNever || condition == kAlways) return;
  const ConditionNode& node = table[condition];
  if (node.kind == ConditionKind::kAnd) {
    for (const ConditionId part : node.parts) Add(algebra, part, depth + 1);
    return;
  }
  interim_fact_set_ = NewFactSetId();
  Note(table, condition);
  const std::pair single(SoleSymbol(table, condition), condition);
  const bool is_bound =
      node.kind == ConditionKind::kNonNegative && IsOneSymbol(table, {table, node.size});
  if (single.first.valid() && !is_bound && one_symbol_.size() < kMaxSingleSymbolFacts &&
      !absl::c_linear_search(one_symbol_, single)) {
    one_symbol_.push_back(single);
  }
  if (node.kind == ConditionKind::kNonNegative) {
    AddInequality(algebra, node.size);
  } else if (node.kind == ConditionKind::kZero) {
    AddEquation(algebra, node.size);
  } else if (others_.size() < kMaxOthers) {
    others_.push_back(condition);
  }
}

void Facts::AddInequality(const Algebra& algebra, SizeId size) {
  const SizeTable& table = algebra.table();
  const Polynomial p(table, size);
  if (!p.ok()) return;
  for (const Term& term : p.terms()) {
    const Interval rest = RoughBounds(algebra, Polynomial(p).Remove(term.monomial));
    if (!HasUpper(rest) || rest.upper == INT64_MIN) continue;
    Narrow(algebra, term.monomial,
           term.coefficient > 0 ? Interval{.lower = CeilQuotient(-rest.upper, term.coefficient)}
                                : Interval{.upper = FloorQuotient(rest.upper, -term.coefficient)});
  }
  if (!IsOneSymbol(table, p) && !p.IsConstant() && inequalities_.size() < kMaxInequalities) {
    inequalities_.push_back(size);
  }
}

void Facts::AddEquation(const Algebra& algebra, SizeId size) {
  SizeTable& table = algebra.table();
  const Polynomial p(table, size);
  AddInequality(algebra, size);
  AddInequality(algebra, algebra.Neg(size));
  const SizeId atom = ChooseDefined(table, p);
  const auto defines_atom = [&](const Equation& known) { return known.atom == atom; };
  if (!atom.valid() || equations_.size() >= kMaxEquations ||
      absl::c_any_of(equations_, defines_atom))
    return;
  const SizeId value = Polynomial(p).Remove(atom).Scale(-p.CoefficientOf(atom)).Intern(table);
  const Interval bounds = RoughBounds(algebra, atom);
  std::erase_if(inequalities_,
                [&](SizeId known) { return known == size || known == algebra.Neg(size); });
  equations_.push_back({atom, value});
  has_news_ |= !absl::c_linear_search(retaken_, equations_.back());
  if (HasLower(bounds)) AddInequality(algebra, algebra.Sub(value, table.Constant(bounds.lower)));
  if (HasUpper(bounds)) AddInequality(algebra, algebra.Sub(table.Constant(bounds.upper), value));
}

void Facts::Narrow(const Algebra& algebra, SizeId monomial, Interval bounds) {
  const Interval known = RoughBounds(algebra, monomial);
  bounds = Intersection(bounds, known);
  if (bounds == known) return;
  if (bounds.lower > bounds.upper) {
    contradictory_ = true;
    return;
  }
  bounds_[monomial] = bounds;
  bounded_parts_ |= algebra.table()[monomial].own_bit();
  has_news_ = true;
  const auto defines = [&](const Equation& equation) { return equation.atom == monomial; };
  // Without its equation, a symbol is still replaced by its bounds.
  if (IsPoint(bounds) && algebra.table().AsSymbol(monomial) != nullptr &&
      equations_.size() < kMaxEquations && absl::c_none_of(equations_, defines)) {
    equations_.push_back({monomial, algebra.Constant(bounds.lower)});
  }
}

void Facts::SolveSingleSymbols(const Algebra& algebra) {
  SizeTable& table = algebra.table();
  SizeList done;
  for (const auto& first : one_symbol_) {
    const SizeId symbol = first.first;
    if (absl::c_linear_search(done, symbol)) continue;
    done.push_back(symbol);
    std::vector<ConditionId> parts;
    for (const auto& [about, part] : one_symbol_) {
      if (about == symbol) parts.push_back(part);
    }
    const Solved last = solved_[symbol];
    if (last.conditions == parts.size() && last.bounds == RoughBounds(algebra, symbol)) continue;
    const std::optional<PeriodicSet> values =
        PeriodicSet::Solve(table, algebra.And(parts), symbol, RoughBounds(algebra, symbol));
    if (!values) continue;
    if (values->empty()) {
      contradictory_ = true;
      return;
    }
    Narrow(algebra, symbol, values->Hull());
    AddPeriod(table, symbol, *values);
    solved_[symbol] = {parts.size(), RoughBounds(algebra, symbol)};
  }
}

void Facts::AddPeriod(SizeTable& table, SizeId symbol, const PeriodicSet& values) {
  const PeriodicSet::Window window = values.NarrowestWindow();
  const Interval hull = values.Hull();
  if (window.width == window.period || IsPoint(hull)) return;
  // No program has a parameter at the pending site.
  Symbol part = {.kind = Symbol::Kind::kParameter, .site = Symbol::kPendingSite, .name = "part"};
  const auto known = absl::c_find_if(periods_, [&](const Period& p) { return p.symbol == symbol; });
  part.index = 2 * static_cast<uint32_t>(known - periods_.begin());
  part.bounds.lower = FloorQuotient(hull.lower - window.first, window.period);
  if (HasUpper(hull)) part.bounds.upper = FloorQuotient(hull.upper - window.first, window.period);
  Period period = {symbol, window, table.OfSymbol(part), SmallSize(0)};
  ++part.index;
  part.bounds = {0, window.width - 1};
  if (window.width > 1) period.remainder = table.OfSymbol(part);
  if (known == periods_.end()) {
    periods_.push_back(period);
  } else {
    *known = period;
  }
  has_news_ = true;
}

bool Facts::AreOnlyChoices(const SizeTable& table) const {
  return bounds_.empty() && inequalities_.empty() && !rewrites() && one_symbol_.empty() &&
         absl::c_all_of(others_,
                        [&](ConditionId id) { return table[id].kind == ConditionKind::kOr; });
}

Interval Facts::BoundsOf(SizeId monomial) const {
  const auto found = bounds_.find(monomial);
  return found == bounds_.end() ? Interval{} : found->second;
}

bool Facts::ExcludesZero(const Algebra& algebra, const Polynomial& polynomial) const {
  if (others_.empty()) return false;
  SizeTable& table = algebra.table();
  Polynomial primitive = polynomial;
  primitive.Divide(primitive.Content());
  if (primitive.terms().back().coefficient < 0) primitive.Scale(-1);
  const SizeId size = primitive.Intern(table);
  return absl::c_any_of(others_, [&](ConditionId known) {
    return table[known].kind == ConditionKind::kNonZero && table[known].size == size;
  });
}

bool Facts::Covers(const SizeTable& table, ConditionId condition) const {
  const ConditionNode& node = table[condition];
  if (node.kind != ConditionKind::kOr) return false;
  const auto is_offered = [&](ConditionId part) { return absl::c_linear_search(node.parts, part); };
  return absl::c_any_of(others_, [&](ConditionId known) {
    return table[known].kind == ConditionKind::kOr &&
           absl::c_all_of(table[known].parts, is_offered);
  });
}

SizeId Facts::Rewrite(const Algebra& algebra, SizeId size, int depth) const {
  SizeTable& table = algebra.table();
  const auto applies = [&](const Equation& known) { return table.Mentions(size, known.atom); };
  if (depth == kMaxRewriteDepth || absl::c_none_of(equations_, applies)) return size;
  // Without facts, since reasoning with them would come back here.
  const Algebra plain(table);
  const SizeId result = plain.ReplaceAtoms(size, [&](SizeId atom) {
    for (const Equation& known : equations_) {
      if (known.atom == atom) return known.value;
    }
    return plain.ReplaceOperands(atom, [&](SizeId part) { return Rewrite(algebra, part, depth); });
  });
  return result.valid() && result != size ? Rewrite(algebra, result, depth + 1) : size;
}

SizeId Facts::SplitByPeriods(SizeTable& table, SizeId size) const {
  if (periods_.empty()) return size;
  const Algebra plain(table);
  return plain.Substitute(size, [&](SizeId symbol) {
    for (const Period& period : periods_) {
      if (period.symbol != symbol) continue;
      Polynomial split(table, period.remainder);
      split.Add(period.quotient, period.window.period).AddConstant(period.window.first);
      return split.Intern(table);
    }
    return symbol;
  });
}

// Spreads the coefficient over the quotients, so that 256*q*r reads (h // 2)*(w // 2).
SizeId Facts::MergeMonomial(SizeTable& table, Term term) const {
  const Algebra plain(table);
  SizeId product = SmallSize(1);
  absl::InlinedVector<std::pair<const Period*, int64_t>, 4> divisors;
  for (const SizeId atom : FactorsOf(table, term.monomial)) {
    const auto found =
        absl::c_find_if(periods_, [&](const Period& period) { return period.quotient == atom; });
    if (found != periods_.end()) {
      divisors.emplace_back(&*found, found->window.period);
    } else {
      const auto merge = [&](SizeId operand) { return MergePeriods(table, operand); };
      product = plain.Mul(product, plain.ReplaceOperands(atom, merge));
    }
  }
  for (bool spread = true; spread;) {
    spread = false;
    for (auto& [period, divisor] : divisors) {
      const int64_t common = std::gcd(term.coefficient, divisor);
      int64_t prime = 2;
      while (prime < common && common % prime != 0) ++prime;
      if (common == 1 || divisor / prime < period->window.width) continue;
      divisor /= prime;
      term.coefficient /= prime;
      spread = true;
    }
  }
  for (const auto& [period, divisor] : divisors) {
    const SizeId shifted = plain.Sub(period->symbol, table.Constant(period->window.first));
    product = plain.Mul(product, plain.FloorDiv(shifted, table.Constant(divisor)));
  }
  return plain.Mul(product, table.Constant(term.coefficient));
}

SizeId Facts::MergePeriods(SizeTable& table, SizeId size) const {
  const Algebra plain(table);
  const Polynomial quotients(table, plain.Substitute(size, [&](SizeId symbol) {
    for (const Period& period : periods_) {
      if (period.remainder != symbol) continue;
      Polynomial remainder(table, period.symbol);
      remainder.Add(period.quotient, -period.window.period).AddConstant(-period.window.first);
      return remainder.Intern(table);
    }
    return symbol;
  }));
  if (!quotients.ok()) return {};
  Polynomial merged(table);
  merged.SetConstant(quotients.constant());
  for (const Term& term : quotients.terms()) merged.Add(MergeMonomial(table, term));
  return merged.Intern(table);
}

}  // namespace anfer::analysis
