#include "python/binding/exchange.h"

#include <functional>

#include "python/binding/bindings.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

using Kind = SharedDatum::Kind;

// Lends a tensor's elements to the array that is made over it.
struct Elements {
  SharedDatum owner;
  std::span<std::byte> bytes;
};

int LendElements(PyObject* self, Py_buffer* view, int flags) {
  const std::span<std::byte> bytes = nb::inst_ptr<Elements>(self)->bytes;
  return PyBuffer_FillInfo(view, self, bytes.data(), std::ssize(bytes), 0, flags);
}

// A rank of 0 gives a NumPy scalar, as NumPy's own operations do.
nb::object ArrayOver(const Host& host, const TensorView& tensor, nb::handle owner,
                     ptrdiff_t offset) {
  const auto shape = nb::steal<nb::tuple>(PyTuple_New(std::ssize(tensor.shape)));
  if (!shape.is_valid()) throw nb::python_error();
  for (int64_t axis = 0; axis < std::ssize(tensor.shape); ++axis) {
    PyTuple_SetItem(shape.ptr(), axis, nb::int_(tensor.shape[axis]).release().ptr());
  }
  nb::object array =
      host.ndarray(shape, host.dtypes[static_cast<size_t>(tensor.dtype)], owner, offset);
  if (tensor.shape.empty()) return array[shape];
  return array;
}

bool HasMark(const SharedDatum& value, char mark) {
  return value.kind() == Kind::kString && value.text().starts_with(mark);
}

}  // namespace

Host::Host(nb::handle host)
    : ndarray(host.attr("ndarray")),
      dtypes(nb::object(host.attr("dtypes"))),
      scalars(nb::object(host.attr("scalars"))),
      record(host.attr("record")),
      print(host.attr("print")) {}

SharedDatum Exchange::Import(nb::handle leaf) {
  if (PyFloat_CheckExact(leaf.ptr())) return SharedDatum::Float(PyFloat_AsDouble(leaf.ptr()));
  if (PyBool_Check(leaf.ptr())) return SharedDatum::Bool(leaf.ptr() == Py_True);
  if (!PyLong_CheckExact(leaf.ptr()))
    return SharedDatum::Borrow(arguments_.emplace_front(leaf).tensor());
  const int64_t integer = PyLong_AsLongLong(leaf.ptr());
  if (integer == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return SharedDatum::Int(integer);
}

nb::object Exchange::ExportTensor(const Host& host, SharedDatum value) const {
  const char* start = value.tensor().bytes.data();
  for (const ArrayView& argument : arguments_) {
    const std::string_view bytes = argument.tensor().bytes;
    if (argument.is_writable() && std::less_equal<>()(bytes.data(), start) &&
        std::less<>()(start, bytes.data() + bytes.size())) {
      return ArrayOver(host, value.tensor(), argument.array(), start - bytes.data());
    }
  }
  const std::span<std::byte> bytes = value.OwnBytes();
  const nb::object owner = nb::cast(Elements{std::move(value), bytes});
  return ArrayOver(host, nb::inst_ptr<Elements>(owner)->owner.tensor(), owner, 0);
}

nb::object Exchange::Export(const Host& host, SharedDatum value, TypeView type) const {
  const TypeView::Kind stated = type.kind();
  if (stated == TypeView::Kind::kOptional) return Export(host, std::move(value), type.item(0));
  const auto number = [&](DType dtype, const nb::object& scalar) {
    const bool is_strong =
        stated == TypeView::Kind::kTensor
            ? (type.tag() & ~loose_tags::kBoxed) == 0
            : stated == TypeView::Kind::kScalar && (type.tag() & loose_tags::kStrong) != 0;
    return is_strong ? host.scalars[static_cast<size_t>(dtype)](scalar) : scalar;
  };
  switch (value.kind()) {
    case Kind::kNone:
      return nb::none();
    case Kind::kBool:
      return number(DType::kBool, nb::bool_(value.integer() != 0));
    case Kind::kInteger:
      return number(DType::kInt64, nb::int_(value.integer()));
    case Kind::kReal:
      return number(DType::kFloat64, nb::float_(value.real()));
    case Kind::kString: {
      const nb::str text = ToPython(value.text());
      return HasMark(value, loose_tags::kObjectMark) ? host.record(nb::make_tuple(text))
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
  const size_t size = value.size();
  const auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(size)));
  if (!tuple.is_valid()) throw nb::python_error();
  bool is_record = false;
  for (size_t at = 0; at < size; ++at) {
    SharedDatum item = value.TakeItem(at);
    const bool is_layout =
        at == 0 && value.kind() == Kind::kTuple && HasMark(item, loose_tags::kLayoutMark);
    is_record |= is_layout;
    nb::object exported = is_layout ? nb::object(ToPython(item.text()))
                                    : Export(host, std::move(item), type.item(at));
    PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(at), exported.release().ptr());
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
