// The views of anfer/walk.h, which python/anfer/_walk.py wraps.

#include "anfer/walk.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.h"
#include "python/binding/conversions.h"
#include "python/binding/domains.h"

namespace anfer::python {

void BindWalk(nb::module_& module) {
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
