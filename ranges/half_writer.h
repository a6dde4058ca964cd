#pragma once

#include "anfer/module_builder.h"
#include "ranges/half_plan.h"
#include "ranges/scratch.h"

namespace anfer::ranges {

// Builds the program that a plan describes, and gives its entry. The builder must have been made
// from `entry`.
ModuleBuilder::Graph WriteHalf(ModuleBuilder& builder, const ContextView& entry,
                               const HalfPlan& plan, Scratch& scratch);

}  // namespace anfer::ranges
