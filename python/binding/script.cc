// Lets the Python front end write a program. Nodes, graphs and places are plain numbers there.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "api/convert.h"
#include "api/state.h"
#include "ir/builder.h"
#include "ir/verifier.h"
#include "python/binding/bindings.h"
#include "python/binding/buffers.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

using ir::GraphId;
using ir::LocationId;
using ir::NodeId;

class Script {
 public:
  uint32_t Source(std::string path, std::string_view text) {
    return module_.AddSource({std::move(path), module_.Save(text)}).index;
  }

  uint32_t Location(uint32_t source, uint32_t line, uint32_t offset, uint32_t length) {
    return module_.AddLocation({ir::SourceId{source}, line, offset, length}).index;
  }

  uint32_t Graph(std::string_view name, uint32_t location, bool is_block, bool recomputes) {
    const GraphId graph = module_.AddGraph(module_.Save(name), {}, LocationId{location});
    module_[graph].is_block = is_block;
    module_[graph].recomputes = recomputes;
    return graph.index;
  }

  uint32_t Parameter(uint32_t graph, std::string_view name, nb::handle type) {
    const ir::TypeId declared =
        type.is_none() ? ir::TypeId{} : module_.AddType(detail::ToInternal(TypeFrom(type)));
    return module_
        .AddParameter(GraphId{graph}, module_.Save(name), declared,
                      module_[GraphId{graph}].location)
        .index;
  }

  uint32_t Constant(nb::handle value) {
    if (value.is_none()) return build().None().index;
    if (nb::isinstance<nb::bool_>(value)) return build().Bool(nb::cast<bool>(value)).index;
    if (nb::isinstance<nb::int_>(value)) return build().Int(nb::cast<int64_t>(value)).index;
    if (nb::isinstance<nb::float_>(value)) return build().Float(nb::cast<double>(value)).index;
    return build().String(StringFrom(value)).index;
  }

  // Refers to the array's own memory.
  uint32_t Array(nb::handle array) {
    const std::shared_ptr<ArrayView> view = SharedWithoutGil<ArrayView>(array);
    module_.KeepAlive(view);
    ir::TensorLiteral literal = view->literal();
    literal.dims = module_.Save(literal.dims);
    return module_
        .AddConstant(
            {.kind = ir::Constant::Kind::kTensor, .bits = module_.AddTensor(literal).index})
        .index;
  }

  uint32_t Function(uint32_t graph) { return build().Function(GraphId{graph}).index; }

  // A builtin if it has no domain. `number` tells apart composites of one name.
  uint32_t Primitive(std::string domain, std::string name, int64_t number) {
    const int version = domain.empty() ? 0 : 1;
    ir::Primitive primitive{std::move(domain), std::move(name), version};
    if (number >= 0) primitive.attributes.push_back({"number", number});
    return build().Function(std::move(primitive)).index;
  }

  uint32_t Apply(uint32_t graph, uint32_t callee, const std::vector<uint32_t>& arguments,
                 uint32_t location) {
    std::vector<NodeId> operands;
    operands.reserve(arguments.size());
    for (const uint32_t argument : arguments) operands.push_back(NodeId{argument});
    return module_.AddApply(GraphId{graph}, NodeId{callee}, operands, {}, LocationId{location})
        .index;
  }

  void Name(uint32_t node, std::string_view name) {
    ir::Node& named = module_[NodeId{node}];
    if (named.kind == ir::NodeKind::kApply && named.name.empty()) named.name = module_.Save(name);
  }

  void Return(uint32_t graph, uint32_t result) { module_[GraphId{graph}].result = NodeId{result}; }

  Program Finish(uint32_t entry) {
    module_.SetEntry(GraphId{entry});
    for (const ir::Diagnostic& fault : ir::Verify(module_)) throw Error(detail::ToPublic(fault));
    std::string name(module_[module_.entry()].name);
    return detail::ProgramOf(std::exchange(module_, {}), std::move(name));
  }

 private:
  ir::Builder build() { return {module_, GraphId{}}; }

  ir::Module module_;
};

}  // namespace

void BindScript(nb::module_& module) {
  nb::class_<Script>(module, "Script")
      .def(nb::init<>())
      .def("source", &Script::Source)
      .def("location", &Script::Location)
      .def("graph", &Script::Graph)
      .def("parameter", &Script::Parameter, nb::arg(), nb::arg(), nb::arg().none())
      .def("constant", &Script::Constant, nb::arg().none())
      .def("array", &Script::Array)
      .def("function", &Script::Function)
      .def("primitive", &Script::Primitive)
      .def("apply", &Script::Apply)
      .def("name", &Script::Name)
      .def("set_result", &Script::Return)
      .def("finish", &Script::Finish);
}

}  // namespace anfer::python
