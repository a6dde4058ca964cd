#pragma once

#include <nanobind/nanobind.h>

#include "anfer/decomposition.h"

namespace anfer::python {

// The kind, the dtype's number, the shape or length, the tag, and the value if it is known.
nanobind::tuple DescriptionOf(const TypeView& type);

// Calls `expand(number, expansion)`. It returns the result's handle,
// or a problem's code and message.
UserDecomposition DecompositionOf(const nanobind::object& expand);

}  // namespace anfer::python
