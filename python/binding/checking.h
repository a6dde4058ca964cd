#pragma once

// What `simplify --check` takes from Python. Values cross as anfer._checking.Packed.

#include <nanobind/nanobind.h>

#include <vector>

#include "anfer/simplify.h"

namespace anfer::python {

// Of a list of dictionaries.
std::vector<CheckOptions::Inputs> SamplesFrom(nanobind::handle samples);
// ONNX Runtime, which is imported at the first use. It is called without the GIL.
CheckOptions::Runtime PythonRuntime();

}  // namespace anfer::python
