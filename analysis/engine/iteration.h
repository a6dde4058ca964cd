#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "analysis/engine/evaluator.h"

namespace anfer::analysis {

// The fixed point of the values that a body carries from one trip to the next.
class Iteration {
 public:
  // What one trip gives. Without a result (pending, bottom or failed) the lists are empty.
  struct Trip {
    ValueId status = kNone;
    ValueList carried;
    ValueList collected;
  };
  using Body = absl::FunctionRef<Trip(std::span<const ValueId> carried)>;

  // Evaluates `body` until the carried values cover all trips. Only the last evaluation's events
  // remain.
  Iteration(Evaluator& evaluator, std::span<const ValueId> initial, Body body);

  const Trip& trip() const { return trip_; }
  // The carried values after this many trips, which need a result. A size that grows by a fixed
  // step, or is set to a fixed size, gets a formula in `trips`.
  ValueList After(SizeId trips);
  // A collected value, without the sizes that may differ from trip to trip.
  ValueId Invariant(ValueId value) const;

 private:
  // The state that covers this one and the next. Invalid if they cannot be joined. Its varying
  // sizes are numbered by first occurrence, so those of a state that has not changed are the same
  // sizes.
  ValueId Widened(ValueId next, FreshSizes& numbering) const;
  bool IsVarying(const Symbol& symbol) const;
  bool IsInvariant(SizeId size) const;

  Evaluator& evaluator_;
  const Domain& domain_;
  uint32_t first_;  // The node's fresh sizes from this index on belong to one trip.
  ValueId initial_;
  ValueId state_;
  Trip trip_;
};

}  // namespace anfer::analysis
