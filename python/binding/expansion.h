#pragma once

#include <nanobind/nanobind.h>

#include "specialize/composites.h"

namespace anfer::python {

// Calls `expand(number, expansion)`, with the GIL held throughout. It returns the result's handle,
// or a problem's code and message.
specialize::Composites::Expander ExpanderOf(nanobind::handle expand);

}  // namespace anfer::python
