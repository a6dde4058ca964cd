// The public compiler and its back ends, for Python.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "anfer/compile.h"
#include "python/binding/bindings.h"
#include "python/binding/buffers.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

nb::object Helper(const char* name) { return nb::module_::import_("anfer._backends").attr(name); }

// Makes NumPy arrays, each with one copy of its tensor's bytes.
class ArrayMaker {
 public:
  nb::object operator()(const Tensor& tensor) const {
    return array_of_(ToPython(NameOf(tensor.dtype)), tensor.shape,
                     nb::bytearray(tensor.bytes.data(), tensor.bytes.size()));
  }

  nb::list operator()(const std::vector<Tensor>& tensors) const {
    nb::list arrays;
    for (const Tensor& tensor : tensors) arrays.append((*this)(tensor));
    return arrays;
  }

 private:
  nb::object array_of_ = Helper("array_of");
};

nb::list TypesOf(const std::vector<Type>& types) {
  const nb::object type_class = Helper("Type");
  nb::list items;
  for (const Type& type : types) items.append(ToPython(Operand(type), type_class));
  return items;
}

nb::object OperatorOf(const Operator& op) {
  nb::dict attributes = AttributesToPython(op, Helper("Type"));
  for (const auto& [name, value] : op.attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&value))
      attributes[name.c_str()] = ArrayMaker()(*tensor);
  }
  return Helper("Operator")(op.name, attributes, op.version);
}

nb::object SegmentOf(const Segment& segment) {
  nb::list steps;
  for (const Segment::Step& step : segment.steps) {
    steps.append(Helper("Step")(OperatorOf(step.op), step.operands, TypesOf({step.type})[0]));
  }
  return Helper("Segment")(TypesOf(segment.inputs), ArrayMaker()(segment.constants), steps,
                           segment.outputs);
}

// A segment as Python has converted it.
struct Converted {
  explicit Converted(nb::object function) : function(std::move(function)) {}

  nb::object function;
  ArrayMaker make_array;
};

Backend::Function FunctionOf(const nb::object& callable) {
  return [converted = SharedWithoutGil<Converted>(callable)](const std::vector<Tensor>& inputs) {
    const nb::gil_scoped_acquire gil;
    std::vector<Tensor> outputs;
    try {
      for (const nb::handle output : converted->function(converted->make_array(inputs)))
        outputs.push_back(TensorFrom(output));
    } catch (const nb::python_error& error) {
      // The run's failure would hide Ctrl-C, so that is signalled again.
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
      throw std::runtime_error(StringFrom(nb::repr(error.value())));
    }
    return outputs;
  };
}

void AddBackend(Compiler& compiler, const std::string& name, const nb::object& given) {
  const std::shared_ptr<nb::object> backend = SharedWithoutGil<nb::object>(given);
  compiler.AddBackend(name, {.supports =
                                 [backend](const Operator& op, const std::vector<Type>& operands) {
                                   const nb::gil_scoped_acquire gil;
                                   return bool(nb::bool_(backend->attr("supports")(
                                       OperatorOf(op), TypesOf(operands))));
                                 },
                             .convert =
                                 [backend](const Segment& segment) {
                                   const nb::gil_scoped_acquire gil;
                                   return FunctionOf(backend->attr("convert")(SegmentOf(segment)));
                                 }});
}

nb::object ObjectOf(const Datum& datum, const ArrayMaker& make_array) {
  nb::list items;
  for (const Datum& item : datum.items) items.append(ObjectOf(item, make_array));
  switch (datum.kind) {
    case Datum::Kind::kNone:
      return nb::none();
    case Datum::Kind::kBool:
      return nb::bool_(datum.integer != 0);
    case Datum::Kind::kInteger:
      return nb::int_(datum.integer);
    case Datum::Kind::kReal:
      return nb::float_(datum.real);
    case Datum::Kind::kString:
      return ToPython(std::string_view(datum.text));
    case Datum::Kind::kTensor:
      return make_array(datum.tensor);
    default:
      return items;
  }
}

nb::list Run(const Executable& code, const nb::dict& given) {
  std::map<std::string, Datum> arguments;
  for (const auto [name, value] : given) arguments[StringFrom(name)] = DatumFrom(value);
  std::vector<NamedDatum> results;
  {
    const nb::gil_scoped_release released;
    results = code.Run(arguments);
  }
  const ArrayMaker make_array;
  nb::list outputs;
  for (const NamedDatum& result : results) outputs.append(ObjectOf(result.datum, make_array));
  return outputs;
}

}  // namespace

Datum DatumFrom(nb::handle value) {
  if (value.is_none()) return {};
  if (PyBool_Check(value.ptr())) return {Datum::Kind::kBool, nb::cast<bool>(value) ? 1 : 0};
  if (PyLong_CheckExact(value.ptr())) return Datum::Of(nb::cast<int64_t>(value));
  if (PyFloat_CheckExact(value.ptr()))
    return {.kind = Datum::Kind::kReal, .real = nb::cast<double>(value)};
  if (!nb::isinstance<nb::list>(value)) return Datum::Of(TensorFrom(value));
  Datum list{Datum::Kind::kList};
  for (const nb::handle item : value) list.items.push_back(DatumFrom(item));
  return list;
}

void BindCompiler(nb::module_& module) {
  nb::class_<Executable>(module, "Executable").def("run", Run);
  nb::class_<Compiler>(module, "Compiler")
      .def(nb::init<>())
      .def("add_backend", AddBackend)
      .def(
          "optimize",
          [](const Compiler& self, const Result& result,
             const std::optional<std::vector<std::string>>& passes,
             const std::vector<std::string>& skip) {
            return self.Optimize(result, passes.value_or(Compiler::UsualPasses()), {.skip = skip})
                .ToText();
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::call_guard<nb::gil_scoped_release>())
      .def(
          "compile",
          [](const Compiler& self, const Result& result, const std::string& backend) {
            return self.Compile(result, {.backend = backend});
          },
          nb::call_guard<nb::gil_scoped_release>(), nb::keep_alive<0, 2>());
}

}  // namespace anfer::python
