#pragma once

// How the facts of users' domains move through tuples, lists, optionals and functions. Domains then
// speak only of numbers, tensors and strings. The table of values must have a table of facts.

#include <absl/functional/function_ref.h>

#include <span>

#include "analysis/domain/value_draft.h"

namespace anfer::analysis {

// The operands as rules see them. This one also serves a table without facts.
ValueList WithoutFacts(const ValueTable& values, std::span<const ValueId> operands);
// The value with other facts of its own. Those of its parts stay.
ValueId WithOwnFacts(ValueTable& values, ValueId value, FactsId facts);
// The value with these facts on all that it contains, but for what functions and cells hold.
ValueId WithFacts(ValueTable& values, ValueId value, FactsId facts);
// What holds of all that the value contains.
FactsId CommonFacts(const ValueTable& values, ValueId value);
// The value with `change` applied to all its facts.
ValueId MapFacts(ValueTable& values, ValueId value, absl::FunctionRef<FactsId(FactsId)> change);

// The value as the outcome of a choice, which something with the facts `selector` made.
ValueId Selected(ValueTable& values, FactsId selector, ValueId value);
// Values that together cover the items of a tuple or list, each as it is when it is taken out.
ValueList TakenItems(ValueTable& values, ValueId sequence);
// Gives facts to `type`, which has none. It describes a run-time value that is one of `sources`,
// though it may have gained or lost an optional around it.
ValueId Inherited(ValueTable& values, ValueId type, std::span<const ValueId> sources);

}  // namespace anfer::analysis
