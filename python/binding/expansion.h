#pragma once

#include <nanobind/nanobind.h>

#include "anfer/decomposition.h"

namespace anfer::python {

// Calls `expand(number, expansion)`. It returns the result's handle,
// or a problem's code and message.
UserDecomposition DecompositionOf(const nanobind::object& expand);

}  // namespace anfer::python
