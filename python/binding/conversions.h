#pragma once

// Between the public C++ types and the plain Python values of the package.

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

#include "anfer/anfer.h"
#include "anfer/axis_map.h"

namespace anfer::python {

namespace nb = nanobind;

// Invalid UTF-8 becomes U+FFFD.
nb::str ToPython(std::string_view text);
// int, str or None.
nb::object ToPython(const Size& size);
// An instance of `type_class`, which is anfer.Type; None for an operand that is left out.
nb::object ToPython(const Operand& operand, nb::handle type_class);
nb::dict AttributesToPython(const Operator& op, nb::handle type_class);
// What anfer._axis_map.axis_map_of takes.
nb::object ToPython(const std::optional<AxisMap>& map);
// The fields of anfer.Diagnostic.
nb::tuple ToPython(const Diagnostic& diagnostic);

std::string StringFrom(nb::handle text);
Size SizeFrom(nb::handle size);
// Takes an anfer.Type, its text, None, or a list that stands for a vector of int64.
Operand OperandFrom(nb::handle operand);
Type TypeFrom(nb::handle type);
// Of a NumPy array or scalar.
Tensor TensorFrom(nb::handle value);
Attribute AttributeFrom(nb::handle value);
Operator OperatorFrom(std::string name, const nb::dict& attributes, int outputs, int version);

}  // namespace anfer::python
