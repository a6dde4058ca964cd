#include "python/binding/exchange.h"

#include <functional>

#include "analysis/dialects/numpy_tags.h"
#include "python/binding/bindings.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

using analysis::ValueKind;
using Kind = vm::RuntimeValue::Kind;

// Lends a tensor's elements to the array that is made over it.
struct Elements {
  vm::Tensor tensor;
};

int LendElements(PyObject* self, Py_buffer* view, int flags) {
  vm::Tensor& tensor = nb::inst_ptr<Elements>(self)->tensor;
  return PyBuffer_FillInfo(view, self, tensor.mutable_data(),
                           static_cast<Py_ssize_t>(tensor.byte_size()), 0, flags);
}

// A rank of 0 gives a NumPy scalar, as NumPy's own operations do.
nb::object ArrayOver(const Host& host, const vm::Tensor& tensor, nb::handle owner,
                     ptrdiff_t offset) {
  const auto shape = nb::steal<nb::tuple>(PyTuple_New(tensor.rank()));
  if (!shape.is_valid()) throw nb::python_error();
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    PyTuple_SetItem(shape.ptr(), axis, nb::int_(tensor.dims()[axis]).release().ptr());
  }
  nb::object array =
      host.ndarray(shape, host.dtypes[static_cast<size_t>(tensor.dtype())], owner, offset);
  if (tensor.rank() == 0) return array[shape];
  return array;
}

bool HasMark(const vm::RuntimeValue& value, char mark) {
  return value.kind() == Kind::kString && value.text().starts_with(mark);
}

}  // namespace

Host::Host(nb::handle host)
    : ndarray(host.attr("ndarray")),
      dtypes(nb::object(host.attr("dtypes"))),
      scalars(nb::object(host.attr("scalars"))),
      record(host.attr("record")),
      print(host.attr("print")) {}

vm::RuntimeValue Exchange::Import(nb::handle leaf) {
  if (PyFloat_CheckExact(leaf.ptr())) return vm::RuntimeValue::Float(PyFloat_AsDouble(leaf.ptr()));
  if (PyBool_Check(leaf.ptr())) return vm::RuntimeValue::Bool(leaf.ptr() == Py_True);
  if (!PyLong_CheckExact(leaf.ptr()))
    return vm::RuntimeValue::Of(vm::Tensor::Borrow(arguments_.emplace_front(leaf).literal()));
  const int64_t integer = PyLong_AsLongLong(leaf.ptr());
  if (integer == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return vm::RuntimeValue::Int(integer);
}

nb::object Exchange::ExportTensor(const Host& host, vm::RuntimeValue value) const {
  const char* start = value.tensor().data<char>();
  for (const ArrayView& argument : arguments_) {
    const std::string_view bytes = argument.literal().bytes;
    if (argument.is_writable() && std::less_equal<>()(bytes.data(), start) &&
        std::less<>()(start, bytes.data() + bytes.size())) {
      return ArrayOver(host, value.tensor(), argument.array(), start - bytes.data());
    }
  }
  const nb::object owner = nb::cast(Elements{std::move(value.OwnTensor())});
  return ArrayOver(host, nb::inst_ptr<Elements>(owner)->tensor, owner, 0);
}

nb::object Exchange::Export(const Host& host, const analysis::ValueTable& types,
                            vm::RuntimeValue value, analysis::ValueId id) const {
  const analysis::AbstractValue& type = types[id];
  if (type.kind == ValueKind::kOptional)
    return Export(host, types, std::move(value), type.children[0]);
  const auto number = [&](ir::DType dtype, const nb::object& scalar) {
    const bool is_strong = type.kind == ValueKind::kTensor &&
                           (type.is_scalar ? (type.tag & analysis::kStrongTag) != 0
                                           : (type.tag & ~analysis::kBoxedTag) == 0);
    return is_strong ? host.scalars[static_cast<size_t>(dtype)](scalar) : scalar;
  };
  switch (value.kind()) {
    case Kind::kNone:
      return nb::none();
    case Kind::kBool:
      return number(ir::DType::kBool, nb::bool_(value.integer() != 0));
    case Kind::kInt:
      return number(ir::DType::kInt64, nb::int_(value.integer()));
    case Kind::kFloat:
      return number(ir::DType::kFloat64, nb::float_(value.real()));
    case Kind::kString: {
      const nb::str text = ToPython(std::string_view(value.text()));
      return HasMark(value, analysis::kObjectMark) ? host.record(nb::make_tuple(text))
                                                   : nb::object(text);
    }
    case Kind::kTensor:
      return ExportTensor(host, std::move(value));
    case Kind::kTuple:
    case Kind::kList:
      break;
    default:
      throw nb::type_error("a function cannot leave compiled code");
  }
  std::vector<vm::RuntimeValue>& items = value.OwnItems();
  const bool is_record =
      value.kind() == Kind::kTuple && !items.empty() && HasMark(items[0], analysis::kLayoutMark);
  const auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(items)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (size_t at = 0; at < items.size(); ++at) {
    const size_t child = type.kind == ValueKind::kOpenList ? 0 : at;
    nb::object item =
        at == 0 && is_record
            ? nb::object(ToPython(std::string_view(items[0].text())))
            : Export(host, types, std::move(items[at]),
                     child < type.children.size() ? type.children[child] : analysis::kUnknown);
    PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(at), item.release().ptr());
  }
  if (is_record) return host.record(tuple);
  return value.kind() == Kind::kList ? nb::object(nb::list(nb::handle(tuple))) : nb::object(tuple);
}

void BindExchange(nb::module_& module) {
  static const PyType_Slot kSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(LendElements)},
                                       {0, nullptr}};
  const nb::class_<Elements> elements(module, "Elements", nb::type_slots(kSlots));
}

}  // namespace anfer::python
