#pragma once

#include <nanobind/nanobind.h>

namespace anfer::python {

// Bytes that are equal only for values that are the same in type and in every bit. Python's own
// equality would not do for a memo: it takes 1 for 1.0, and 0.0 for -0.0.
//
// It gives None for anything but small nests of None, int, float, str, tuple, list and dict.
nanobind::object MemoKey(nanobind::handle value);

}  // namespace anfer::python
