// The Typer of anfer/typer.h. Its values and operators are plain numbers in Python.

#include "anfer/typer.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.h"
#include "python/binding/buffers.h"
#include "python/binding/conversions.h"
#include "python/binding/expansion.h"

namespace anfer::python {
namespace {

using Typed = Typer::Value;

uint32_t NumberOfTyped(Typed value) { return static_cast<uint32_t>(value); }

std::vector<Typed> AllTyped(const nb::list& numbers) {
  std::vector<Typed> values;
  values.reserve(numbers.size());
  for (const nb::handle number : numbers) values.push_back(Typed{nb::cast<uint32_t>(number)});
  return values;
}

std::optional<uint32_t> DeclareToTyper(Typer& self, std::string name, const nb::dict& attributes,
                                       int outputs, int version) {
  const std::optional<Typer::Op> op =
      self.Declare(OperatorFrom(std::move(name), attributes, outputs, version));
  return op ? std::optional(static_cast<uint32_t>(*op)) : std::nullopt;
}

uint32_t TypeOfLiteral(Typer& self, nb::handle value) {
  if (value.is_none()) return NumberOfTyped(self.Input({}));
  if (nb::isinstance<nb::bool_>(value)) return NumberOfTyped(self.Bool(nb::cast<bool>(value)));
  if (nb::isinstance<nb::int_>(value)) return NumberOfTyped(self.Int(nb::cast<int64_t>(value)));
  if (nb::isinstance<nb::float_>(value)) return NumberOfTyped(self.Float(nb::cast<double>(value)));
  return NumberOfTyped(self.Constant(ArrayView(value).tensor()));
}

// The value and its assumptions, which are None if it has no conditions at all. Or else None and
// the failure's three fields.
nb::tuple ApplyInTyper(Typer& self, uint32_t op, const nb::list& operands) {
  const Typer::Outcome outcome = self.Apply(Typer::Op{op}, AllTyped(operands));
  if (!outcome.failure) {
    return nb::make_tuple(NumberOfTyped(outcome.value),
                          outcome.has_conditions ? nb::cast(outcome.assumptions) : nb::none());
  }
  nb::list sizes;
  for (const Size& size : outcome.failure->sizes) sizes.append(ToPython(size));
  return nb::make_tuple(
      nb::none(), nb::make_tuple(ToPython(std::string_view(outcome.failure->code)),
                                 ToPython(std::string_view(outcome.failure->message)), sizes));
}

}  // namespace

void BindTyper(nb::module_& module) {
  nb::class_<Typer>(module, "Typer")
      .def("copy", [](const Typer& self) { return self; })
      .def("declare", DeclareToTyper)
      .def("input",
           [](Typer& self, nb::handle type) { return NumberOfTyped(self.Input(TypeFrom(type))); })
      .def("literal", TypeOfLiteral, nb::arg().none())
      .def("apply", ApplyInTyper)
      .def("item", [](const Typer& self, uint32_t tuple,
                      size_t index) { return NumberOfTyped(self.Item(Typed{tuple}, index)); })
      .def("multiply_adds",
           [](Typer& self, uint32_t op, const nb::list& operands, uint32_t result) {
             return NumberOfTyped(
                 self.MultiplyAdds(Typer::Op{op}, AllTyped(operands), Typed{result}));
           })
      .def("join",
           [](Typer& self, uint32_t flag, uint32_t then, uint32_t otherwise) {
             return NumberOfTyped(self.Join(Typed{flag}, Typed{then}, Typed{otherwise}));
           })
      .def("suppose",
           [](Typer& self, uint32_t flag, bool truth) { return self.Suppose(Typed{flag}, truth); })
      .def("decide", [](const Typer& self, uint32_t flag) { return self.Decide(Typed{flag}); })
      .def("decide_text",
           [](const Typer& self, const std::string& condition) { return self.Decide(condition); })
      .def("simplified",
           [](const Typer& self, uint32_t value) {
             return NumberOfTyped(self.Simplified(Typed{value}));
           })
      .def("describe",
           [](const Typer& self, uint32_t value) {
             return nb::make_tuple(DescriptionOf(self.TypeOf(Typed{value})),
                                   self.HasContents(Typed{value}),
                                   self.HasFreshSizes(Typed{value}));
           })
      .def("show", [](const Typer& self, uint32_t value, nb::handle type_class) {
        return ToPython(self.Show(Typed{value}), type_class);
      });
}

}  // namespace anfer::python
