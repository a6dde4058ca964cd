#pragma once

// Making, finding and replacing the local sizes of values.

#include <absl/functional/function_ref.h>

#include <span>

#include "analysis/domain/value_draft.h"
#include "analysis/symbolic/algebra.h"
#include "ir/hash_tables.h"

namespace anfer::analysis {

class JoinPolicy;

// The values of one analysis, and the facts under which their sizes are compared.
struct Domain {
  ValueTable& values;
  const Algebra& algebra;
  const JoinPolicy* join_policy = nullptr;

  SizeTable& sizes() const { return algebra.table(); }
  const AbstractValue& operator[](ValueId id) const { return values[id]; }
};

// Numbers the fresh sizes of one site.
struct FreshSizes {
  SizeTable& table;
  uint32_t site;
  uint32_t next = 0;

  // A new symbol with the bounds and the name of `like`.
  SizeId Make(Symbol like) {
    like.kind = Symbol::Kind::kFresh;
    like.site = site;
    like.index = next++;
    return table.OfSymbol(like);
  }
  bool Owns(const Symbol& symbol) const {
    return symbol.kind == Symbol::Kind::kFresh && symbol.site == site;
  }
};

// Gives fresh names to the unknowns that AbstractValue describes as nameable.
ValueId NameUnknowns(const Domain& domain, ValueId value, FreshSizes& fresh);

// Forgets numbers and facts, and keeps types, shapes and functions.
ValueId Broaden(ValueTable& values, ValueId value);

// Visits every size of a value that mentions a local symbol.
void ForEachLocalSize(const ValueTable& values, ValueId value,
                      absl::FunctionRef<void(SizeId)> visit);

// Replaces local symbols. What depends on an invalid replacement becomes unknown.
ValueId Substitute(const Domain& domain, ValueId value, Algebra::Replacer replace);

// The value with every size unknown that is local to a context.
inline ValueId WithoutLocalSizes(const Domain& domain, ValueId value) {
  return Substitute(domain, value, [&](SizeId symbol) {
    return domain.sizes().HasLocal(symbol) ? SizeId{} : symbol;
  });
}

// The local symbols of a value that `select` accepts, numbered by first occurrence.
class Occurrences {
 public:
  Occurrences(const ValueTable& values, ValueId value,
              absl::FunctionRef<bool(const Symbol&)> select);

  const SizeList& symbols() const { return symbols_; }
  // Replaces each of them by `rename(symbol)`, which is called once for each, in order.
  ValueId Renamed(const Domain& domain, absl::FunctionRef<SizeId(const Symbol&)> rename) const;

 private:
  ValueId value_;
  SizeList symbols_;
  ir::HashMap<SizeId, uint32_t> positions_;
};

// Brings a summarised or memoised result to the place that asked for it: parameters become the
// caller's sizes, and pending sizes become fresh at the caller's site.
class Instantiation {
 public:
  // Parameters beyond `actuals` stay as they are.
  Instantiation(const Domain& domain, FreshSizes& fresh, std::span<const SizeId> actuals = {})
      : domain_(domain), fresh_(fresh), first_(fresh.next), actuals_(actuals) {}

  ValueId operator()(ValueId value);
  ConditionId operator()(ConditionId condition);

 private:
  SizeId Replace(SizeId id);

  const Domain& domain_;
  FreshSizes& fresh_;
  uint32_t first_;
  std::span<const SizeId> actuals_;
};

}  // namespace anfer::analysis
