#include "analysis/engine/iteration.h"

#include <algorithm>

#include "ir/hash_tables.h"

namespace anfer::analysis {
namespace {

// Widening ends every chain of sizes. Only closures that wrap each other go on for longer.
constexpr size_t kMaxPasses = 1000;

// A change may move on by one carried value in each pass, so that wide loops would take quadratic
// time. After this many passes their sizes are given up, and after twice as many their types.
size_t ExactPasses(size_t carried_count) {
  constexpr size_t kCarriedValuesInAllPasses = 1 << 15;
  return std::clamp<size_t>(kCarriedValuesInAllPasses / std::max<size_t>(carried_count, 1), 16,
                            kMaxPasses / 4);
}

// Functions, cells and tokens stay, since their uses must be analysed.
ValueId WithoutTypes(ValueTable& values, ValueId state) {
  ValueList carried(values[state].children.begin(), values[state].children.end());
  for (ValueId& id : carried) {
    const AbstractValue& value = values[id];
    if (!value.has_functions && value.kind != ValueKind::kReference &&
        value.kind != ValueKind::kToken) {
      id = kUnknown;
    }
  }
  return values.Tuple(carried);
}

}  // namespace

Iteration::Iteration(Evaluator& evaluator, std::span<const ValueId> initial, Body body)
    : evaluator_(evaluator),
      domain_(evaluator.domain()),
      first_(evaluator.fresh().next),
      initial_(domain_.values.Tuple(initial)),
      state_(initial_) {
  FreshSizes& fresh = evaluator.fresh();
  const Evaluator::Mark start = evaluator.Here();
  const size_t exact_passes = ExactPasses(initial.size());
  for (size_t pass = 0;; ++pass) {
    evaluator.Rewind(start);
    trip_ = body(domain_[state_].children);
    if (!trip_.status.valid() || !HasResult(trip_.status)) return;

    const ValueId next = domain_.values.Tuple(trip_.carried);
    FreshSizes numbering{domain_.sizes(), fresh.site, first_};
    const ValueId state = Widened(next, numbering);
    if (!state.valid()) {
      trip_ = {evaluator.Join(state_, next)};
      return;
    }
    if (pass == kMaxPasses || domain_[state].depth > kMaxValueDepth / 2) {
      trip_ = {evaluator.Report({.kind = Problem::Kind::kError,
                                 .code = "endless-growth",
                                 .message = "the loop builds ever larger values"})};
      return;
    }
    if (state == state_) return;
    state_ = state;
    if (pass == exact_passes) state_ = WithoutSizes(domain_.values, state);
    if (pass == 2 * exact_passes) state_ = WithoutTypes(domain_.values, state);
    fresh.next = numbering.next;
  }
}

ValueId Iteration::Widened(ValueId next, FreshSizes& numbering) const {
  // The join numbers its own sizes so. That is all, unless it kept a varying size of both sides.
  Joiner direct(domain_, numbering, Joiner::Mode::kWiden);
  const ValueId numbered = direct(state_, next);
  if (!numbered.valid()) return numbered;
  size_t occurrences = 0;
  ForEachLocalSize(domain_.values, numbered,
                   [&](SizeId size) { occurrences += IsInvariant(size) ? 0 : 1; });
  if (occurrences == direct.placements()) return numbered;

  numbering.next = first_;
  const ValueId joined = Joiner(domain_, evaluator_.fresh(), Joiner::Mode::kWiden)(state_, next);
  const auto is_varying = [&](const Symbol& symbol) { return IsVarying(symbol); };
  return Occurrences(domain_.values, joined, is_varying).Renamed(domain_, [&](Symbol symbol) {
    symbol.at_most = {};
    return numbering.Make(symbol);
  });
}

bool Iteration::IsVarying(const Symbol& symbol) const {
  return evaluator_.fresh().Owns(symbol) && symbol.index >= first_;
}

bool Iteration::IsInvariant(SizeId size) const {
  bool varies = !size.valid();
  if (domain_.sizes().HasLocal(size)) {
    domain_.sizes().ForEachSymbol(
        size, [&](SizeId symbol) { varies |= IsVarying(*domain_.sizes().AsSymbol(symbol)); });
  }
  return !varies;
}

ValueId Iteration::Invariant(ValueId value) const {
  return Substitute(domain_, value,
                    [&](SizeId symbol) { return IsInvariant(symbol) ? symbol : SizeId{}; });
}

ValueList Iteration::After(SizeId trips) {
  const Algebra& algebra = domain_.algebra;
  FreshSizes& fresh = evaluator_.fresh();
  const ValueId next = domain_.values.Tuple(trip_.carried);
  // The last trip's results say more than the state, which covers the initial values too.
  const bool runs = algebra.Bounds(trips).lower >= 1;
  const SizeId before = runs ? algebra.Sub(trips, SmallSize(1)) : trips;

  // Comparing the state with another value pairs each of its sizes with what stands there.
  const auto counterparts = [&](ValueId other) {
    Joiner join(domain_, fresh);
    join.Compare(state_, other);
    ir::HashMap<SizeId, SizeId> found;
    for (const Joiner::Pair& pair : join.pairs()) found[pair.left] = pair.right;
    return found;
  };
  ir::HashMap<SizeId, SizeId> starts = counterparts(initial_);
  ir::HashMap<SizeId, SizeId> successors = counterparts(next);
  const auto closed_form = [&](SizeId symbol) {
    const SizeId start = starts[symbol];
    const SizeId successor = successors[symbol];
    if (IsInvariant(successor)) {
      const SizeId has_run = algebra.Min(before, SmallSize(1));
      return algebra.Add(start, algebra.Mul(algebra.Sub(successor, start), has_run));
    }
    const SizeId step = algebra.Sub(successor, symbol);
    return IsInvariant(step) ? algebra.Add(start, algebra.Mul(step, before)) : SizeId{};
  };

  // The other sizes get new names, since those of one trip mean something else in the body.
  const Occurrences varying(domain_.values, runs ? next : state_,
                            [&](const Symbol& symbol) { return IsVarying(symbol); });
  const ValueId result = varying.Renamed(domain_, [&](Symbol symbol) {
    const SizeId formula = closed_form(domain_.sizes().OfSymbol(symbol));
    if (!IsInvariant(symbol.at_most)) symbol.at_most = {};
    return formula.valid() ? formula : fresh.Make(symbol);
  });
  return {domain_[result].children.begin(), domain_[result].children.end()};
}

}  // namespace anfer::analysis
