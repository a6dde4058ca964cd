#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "analysis/domain/value_table.h"

namespace anfer::analysis {

// How a dialect joins values of different types. Without a policy, such a join is an error.
// Thread-safe.
class JoinPolicy {
 public:
  // Whether `none` joins any value, which gives an optional.
  virtual bool JoinsNone() const = 0;
  // Whether two tensors are joined as they are. Any others are promoted first.
  virtual bool AreOfOneType(const AbstractValue& left, const AbstractValue& right) const = 0;
  // The two tensors in one type, or nothing if they have no common type.
  virtual std::optional<std::pair<ValueId, ValueId>> Promote(ValueTable& values,
                                                             const AbstractValue& left,
                                                             const AbstractValue& right) const = 0;
  // The `tag` of the join of two different strings. It is never 1, which marks a constant.
  virtual uint32_t TagOfStrings(const AbstractValue& left, const AbstractValue& right) const = 0;
  // How many contexts of one graph a recursion makes past its budget before it promotes types.
  virtual size_t SpareContexts() const = 0;

 protected:
  ~JoinPolicy() = default;
};

}  // namespace anfer::analysis
