#pragma once

#include "specialize/typed_module.h"

namespace anfer::specialize {

// Removes the applications whose values are not used, that have no effect and that cannot fail.
// Returns whether there were any. Dead graphs stay until the program is swept.
bool RemoveDeadNodes(TypedModule& program);

// Removes the elements of returned tuples that no caller reads.
bool RemoveUnreadResults(TypedModule& program);

// Both, and then the nodes that only those elements used.
bool RemoveDeadCode(TypedModule& program);

}  // namespace anfer::specialize
