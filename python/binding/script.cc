// Lets Python write a program. Nodes, graphs and places are plain numbers there.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "anfer/module_builder.h"
#include "python/binding/bindings.h"
#include "python/binding/buffers.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

class Script {
 public:
  uint32_t Source(std::string path, std::string_view text) {
    return Number(module_.AddSource(std::move(path), text));
  }

  uint32_t Location(uint32_t source, uint32_t line, uint32_t offset, uint32_t length) {
    return Number(module_.Span(ModuleBuilder::Source{source}, offset, length, line));
  }

  uint32_t Graph(std::string_view name, uint32_t location, std::optional<uint32_t> parent,
                 bool is_block, bool is_fused, bool recomputes) {
    module_.At(ModuleBuilder::Location{location});
    const ModuleBuilder::Graph outer =
        parent ? ModuleBuilder::Graph{*parent} : ModuleBuilder::Graph::kNone;
    return Number(module_.AddGraph(name, {outer, is_block, is_fused, recomputes}));
  }

  uint32_t Parameter(uint32_t graph, std::string_view name, uint32_t location, nb::handle type,
                     std::optional<uint32_t> fallback) {
    module_.At(ModuleBuilder::Location{location});
    return Number(
        module_.Parameter(ModuleBuilder::Graph{graph}, name,
                          type.is_none() ? std::nullopt : std::optional(TypeFrom(type)),
                          fallback ? std::optional(ModuleBuilder::Node{*fallback}) : std::nullopt));
  }

  uint32_t Constant(nb::handle value) {
    if (value.is_none()) return Number(module_.None());
    if (nb::isinstance<nb::bool_>(value)) return Number(module_.Bool(nb::cast<bool>(value)));
    if (nb::isinstance<nb::int_>(value)) return Number(module_.Int(nb::cast<int64_t>(value)));
    if (nb::isinstance<nb::float_>(value)) return Number(module_.Float(nb::cast<double>(value)));
    return Number(module_.String(StringFrom(value)));
  }

  // Refers to the array's own memory.
  uint32_t Array(nb::handle array) {
    const std::shared_ptr<ArrayView> view = SharedWithoutGil<ArrayView>(array);
    return Number(module_.Constant(view->tensor(), view));
  }

  uint32_t ArrayCopy(nb::handle array) { return Number(module_.Constant(TensorFrom(array))); }
  uint32_t Function(uint32_t graph) {
    return Number(module_.Function(ModuleBuilder::Graph{graph}));
  }

  uint32_t Primitive(std::string name, const nb::dict& attributes, int outputs, int version) {
    const Operator op = OperatorFrom(std::move(name), attributes, outputs, version);
    return Number(module_.Function(op));
  }

  uint32_t Apply(uint32_t graph, uint32_t callee, const std::vector<uint32_t>& arguments,
                 uint32_t location) {
    std::vector<ModuleBuilder::Node> operands;
    operands.reserve(arguments.size());
    for (const uint32_t argument : arguments) operands.push_back(ModuleBuilder::Node{argument});
    module_.At(ModuleBuilder::Location{location});
    return Number(module_.Call(ModuleBuilder::Graph{graph}, ModuleBuilder::Node{callee}, operands));
  }

  void Name(uint32_t node, std::string_view name) { module_.Name(ModuleBuilder::Node{node}, name); }

  void Return(uint32_t graph, uint32_t result, const std::vector<std::string>& names) {
    module_.Return(ModuleBuilder::Graph{graph}, ModuleBuilder::Node{result}, names);
  }

  Program Finish(uint32_t entry, std::string name) {
    return module_.Build(ModuleBuilder::Graph{entry}, std::move(name));
  }

 private:
  template <typename Handle>
  static uint32_t Number(Handle handle) {
    return static_cast<uint32_t>(handle);
  }

  ModuleBuilder module_;
};

}  // namespace

void BindScript(nb::module_& module) {
  nb::class_<Script>(module, "Script")
      .def(nb::init<>())
      .def("source", &Script::Source)
      .def("location", &Script::Location)
      .def("graph", &Script::Graph, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg())
      .def("parameter", &Script::Parameter, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none())
      .def("constant", &Script::Constant, nb::arg().none())
      .def("array", &Script::Array)
      .def("array_copy", &Script::ArrayCopy)
      .def("function", &Script::Function)
      .def("primitive", &Script::Primitive)
      .def("apply", &Script::Apply)
      .def("name", &Script::Name)
      .def("set_result", &Script::Return)
      .def("finish", &Script::Finish);
}

}  // namespace anfer::python
