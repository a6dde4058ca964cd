#include "analysis/domain/renaming.h"

#include <algorithm>
#include <tuple>

namespace anfer::analysis {
namespace {

Symbol UnknownElement(const Domain& domain, const AbstractValue& tensor) {
  const ir::IntegerLimits limits = ir::LimitsOf(tensor.dtype);
  Symbol symbol{.is_data = true, .bounds = {limits.lowest, limits.highest}, .name = "value"};
  if (tensor.range.lowest.valid()) {
    symbol.bounds.lower = std::max(limits.lowest, domain.algebra.Bounds(tensor.range.lowest).lower);
  }
  if (const SizeId highest = tensor.range.highest; highest.valid()) {
    symbol.bounds.upper = std::min(limits.highest, domain.algebra.Bounds(highest).upper);
    if (!domain.sizes().AsConstant(highest)) symbol.at_most = highest;
  }
  return symbol;
}

}  // namespace

ValueId NameUnknowns(const Domain& domain, ValueId id, FreshSizes& fresh) {
  const AbstractValue& value = domain[id];
  if (!value.has_unnamed) return id;
  ValueDraft draft(value);
  const bool is_list = value.kind == ValueKind::kOpenList;
  for (SizeId& dim : std::span(draft.dims).first(is_list ? 1 : draft.dims.size())) {
    if (!dim.valid()) dim = fresh.Make({.name = is_list ? "length" : "size"});
  }
  if (const size_t count = domain.values.NameableElements(value); count > 0) {
    draft.elements.resize(count);
    for (SizeId& element : draft.elements) {
      if (!element.valid()) element = fresh.Make(UnknownElement(domain, value));
    }
  }
  if (!StandsForMany(value.kind)) {
    for (ValueId& child : draft.children) child = NameUnknowns(domain, child, fresh);
  }
  return draft.InternIn(domain.values);
}

ValueId Broaden(ValueTable& values, ValueId value) {
  ValueDraft draft(values[values.WithoutFacts(value)]);
  if (draft.head.kind == ValueKind::kTensor) {
    draft.ForgetContents();
    draft.children.clear();
  }
  for (ValueId& child : draft.children) child = Broaden(values, child);
  return draft.InternIn(values);
}

void ForEachLocalSize(const ValueTable& values, ValueId id, absl::FunctionRef<void(SizeId)> visit) {
  const AbstractValue& value = values[id];
  if (!value.has_local_sizes) return;
  const auto offer = [&](SizeId size) {
    if (values.sizes().HasLocal(size)) visit(size);
  };
  for (const SizeId dim : value.dims) offer(dim);
  for (const SizeId element : value.elements) offer(element);
  for (const Real& real : value.reals) {
    offer(real.numerator);
    offer(real.denominator);
  }
  offer(value.count);
  offer(value.range.lowest);
  offer(value.range.highest);
  for (const ValueId child : value.children) ForEachLocalSize(values, child, visit);
}

ValueId Substitute(const Domain& domain, ValueId id, Algebra::Replacer replace) {
  const AbstractValue& value = domain[id];
  if (!value.has_local_sizes) return id;
  const auto rewrite = [&](SizeId& size) {
    if (!domain.sizes().HasLocal(size)) return;
    size = domain.sizes().AsSymbol(size) != nullptr ? replace(size)
                                                    : domain.algebra.Substitute(size, replace);
  };
  ValueDraft draft(value);
  for (SizeId& dim : draft.dims) rewrite(dim);
  for (SizeId& element : draft.elements) rewrite(element);
  for (Real& real : draft.reals) {
    if (real.kind != Real::Kind::kRatio) continue;
    rewrite(real.numerator);
    rewrite(real.denominator);
    if (!real.numerator.valid() || !real.denominator.valid()) real = {};
  }
  rewrite(draft.head.count);
  rewrite(draft.head.range.lowest);
  rewrite(draft.head.range.highest);
  for (ValueId& child : draft.children) child = Substitute(domain, child, replace);
  return draft.InternIn(domain.values);
}

Occurrences::Occurrences(const ValueTable& values, ValueId value,
                         absl::FunctionRef<bool(const Symbol&)> select)
    : value_(value) {
  const SizeTable& sizes = values.sizes();
  ForEachLocalSize(values, value, [&](SizeId size) {
    const size_t known = symbols_.size();
    sizes.ForEachSymbol(size, [&](SizeId id) {
      const Symbol& symbol = *sizes.AsSymbol(id);
      if (symbol.kind != Symbol::Kind::kInput && select(symbol) &&
          positions_.try_emplace(id, symbols_.size()).second) {
        symbols_.push_back(id);
      }
    });
    if (symbols_.size() - known < 2) return;
    // Within one formula they keep their order, so that renaming twice changes nothing.
    std::stable_sort(symbols_.begin() + known, symbols_.end(), [&](SizeId left, SizeId right) {
      const Symbol& a = *sizes.AsSymbol(left);
      const Symbol& b = *sizes.AsSymbol(right);
      return std::tie(a.kind, a.site, a.index) < std::tie(b.kind, b.site, b.index);
    });
    for (size_t at = known; at < symbols_.size(); ++at) positions_[symbols_[at]] = at;
  });
}

ValueId Occurrences::Renamed(const Domain& domain,
                             absl::FunctionRef<SizeId(const Symbol&)> rename) const {
  SizeList renamed;
  for (const SizeId symbol : symbols_) renamed.push_back(rename(*domain.sizes().AsSymbol(symbol)));
  if (renamed == symbols_) return value_;
  return Substitute(domain, value_, [&](SizeId symbol) {
    const auto found = positions_.find(symbol);
    return found == positions_.end() ? symbol : renamed[found->second];
  });
}

ValueId Instantiation::operator()(ValueId value) {
  return Substitute(domain_, value, [this](SizeId symbol) { return Replace(symbol); });
}

ConditionId Instantiation::operator()(ConditionId condition) {
  if (!domain_.sizes().HasLocal(condition)) return condition;
  return domain_.algebra.Substitute(condition, [this](SizeId symbol) { return Replace(symbol); });
}

SizeId Instantiation::Replace(SizeId id) {
  Symbol symbol = *domain_.sizes().AsSymbol(id);
  if (symbol.kind == Symbol::Kind::kParameter && symbol.index < actuals_.size()) {
    return actuals_[symbol.index];
  }
  if (symbol.kind != Symbol::Kind::kFresh || symbol.site != Symbol::kPendingSite) return id;
  symbol.site = fresh_.site;
  symbol.index += first_;
  fresh_.next = std::max(fresh_.next, symbol.index + 1);
  if (domain_.sizes().HasLocal(symbol.at_most)) {
    symbol.at_most =
        domain_.algebra.Substitute(symbol.at_most, [this](SizeId inner) { return Replace(inner); });
  }
  return domain_.sizes().OfSymbol(symbol);
}

}  // namespace anfer::analysis
