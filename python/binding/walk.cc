// The views of anfer/walk.h, which python/anfer/_walk.py wraps.

#include "anfer/walk.h"

#include <nanobind/operators.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.h"
#include "python/binding/conversions.h"
#include "python/binding/domains.h"

namespace anfer::python {

namespace {

void BindSymbolicSize(nb::module_& module) {
  static constexpr const char* kKindNames[] = {"unknown",  "number", "name", "sum",      "product",
                                               "floordiv", "mod",    "min",  "broadcast"};
  const auto text_of = [](const SymbolicSize& self) {
    const Size size = self.ToSize();
    return ToPython(std::string_view(size.known() ? size.text() : "?"));
  };
  nb::class_<SymbolicSize>(module, "SymbolicSize")
      .def(nb::init_implicit<int64_t>())
      .def_prop_ro(
          "kind",
          [](const SymbolicSize& self) { return kKindNames[static_cast<int>(self.kind())]; })
      .def_prop_ro("number", [](const SymbolicSize& self) { return self.number(); })
      .def_prop_ro("operands", &SymbolicSize::operands)
      .def_prop_ro(
          "bounds",
          [](const SymbolicSize& self) { return nb::make_tuple(self.lowest(), self.highest()); })
      .def("is_equal", &SymbolicSize::IsEqual)
      .def("is_at_most", &SymbolicSize::IsAtMost)
      .def("evaluate", &SymbolicSize::Evaluate)
      .def("min", &SymbolicSize::Min)
      .def("max", &SymbolicSize::Max)
      .def(nb::self + nb::self)
      .def(nb::self - nb::self)  // NOLINT(misc-redundant-expression)
      .def(nb::self * nb::self)
      .def(nb::self % nb::self)  // NOLINT(misc-redundant-expression)
      .def(int64_t() + nb::self)
      .def(int64_t() - nb::self)
      .def(int64_t() * nb::self)
      .def(int64_t() % nb::self)
      .def(
          "__floordiv__", [](const SymbolicSize& a, const SymbolicSize& b) { return a / b; },
          nb::is_operator())
      .def(
          "__rfloordiv__", [](const SymbolicSize& b, int64_t a) { return a / b; },
          nb::is_operator())
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__",
           [](const SymbolicSize& self) {
             return nb::hash(nb::int_(self.number().value_or(self.Hash())));
           })
      .def("__repr__", text_of);
}

}  // namespace

void BindWalk(nb::module_& module) {
  BindSymbolicSize(module);
  module.def("contexts_of", [](const Result& result) { return ContextsOf(result); });

  nb::class_<ContextView>(module, "ContextView")
      .def("id", &ContextView::id)
      .def("name", [](const ContextView& self) { return ToPython(std::string_view(self.name())); })
      .def("parameters", &ContextView::parameters)
      .def("nodes", &ContextView::nodes)
      .def("result", &ContextView::result)
      .def("find", &ContextView::Find);

  nb::class_<NodeView>(module, "NodeView")
      .def("id", &NodeView::id)
      .def("kind", [](const NodeView& self) { return static_cast<int>(self.kind()); })
      .def("name", [](const NodeView& self) { return ToPython(std::string_view(self.name())); })
      .def("place",
           [](const NodeView& self) {
             const NodeView::Place place = self.place();
             return nb::make_tuple(ToPython(std::string_view(place.file)), place.line, place.column,
                                   ToPython(std::string_view(place.node)));
           })
      .def("context", &NodeView::context)
      .def("op",
           [](const NodeView& self, nb::handle type_class) -> nb::object {
             const std::optional<Operator> op = self.op();
             if (!op) return nb::none();
             return nb::make_tuple(ToPython(std::string_view(op->name)),
                                   AttributesToPython(*op, type_class));
           })
      .def("callee", &NodeView::callee)
      .def("operands", &NodeView::operands)
      .def("users", &NodeView::users)
      .def("callees", &NodeView::callees)
      .def("shape", &NodeView::shape)
      .def("elements", &NodeView::elements)
      .def("axis_map", [](const NodeView& self) { return ToPython(self.axis_map()); })
      .def("is_reached", &NodeView::is_reached)
      .def("type", [](const NodeView& self,
                      nb::handle type_class) { return ToPython(self.value(), type_class); })
      .def("describe",
           [](const NodeView& self) { return ToPython(std::string_view(self.Describe())); })
      .def("fact", [](const NodeView& self,
                      size_t domain) { return nb::borrow(self.FactOf<PythonDomain>(domain)); })
      .def("fact_of_item", [](const NodeView& self, size_t domain, size_t item) {
        return nb::borrow(self.FactOfItem<PythonDomain>(item, domain));
      });
}

}  // namespace anfer::python
