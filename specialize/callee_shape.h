#pragma once

#include <absl/container/inlined_vector.h>

#include <vector>

#include "analysis/engine/analysis.h"

namespace anfer::specialize {

// How a function value is put together within the graph that uses it, seen through partials and one
// selector. Where a leaf is a constant, no function value need exist at run time.
struct CalleeShape {
  struct Leaf {
    ir::NodeId base;  // A graph, a primitive, or a value that is only known at run time.
    absl::InlinedVector<ir::NodeId, 4> bound;
  };
  ir::NodeId selector;  // The switch or switch_layer between the leaves, if there are several.
  absl::InlinedVector<Leaf, 2> leaves;
};

// The operand that a switch or switch_layer always selects in this context, if there is one.
ir::NodeId DecidedBranch(const analysis::Analysis& analysis, const analysis::Summary& summary,
                         ir::NodeId selector);

// Sees through partials and decided selectors.
CalleeShape::Leaf LeafOf(const analysis::Analysis& analysis, const analysis::Summary& summary,
                         CalleeShape::Leaf leaf);

// The function that a partial or a dispatch makes another of. No base for any other node.
CalleeShape::Leaf RetaggedBy(const analysis::Analysis& analysis, const analysis::Summary& summary,
                             ir::NodeId apply);

CalleeShape ShapeOf(const analysis::Analysis& analysis, const analysis::Summary& summary,
                    ir::NodeId function);

// Whether a call of `base`, whose value is `set`, needs no function value at run time: the base is
// a constant, or one known function that holds no values.
bool IsKnownWithoutValue(const ir::Module& module, const analysis::Domain& domain, ir::NodeId base,
                         const analysis::AbstractValue& set);

// A callable of the leaf's base, with the leaf's arguments bound.
analysis::ValueId WithBound(const analysis::Analysis& analysis, const analysis::Summary& summary,
                            analysis::ValueId callable, const CalleeShape::Leaf& leaf);

}  // namespace anfer::specialize
