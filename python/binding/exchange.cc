#include "python/binding/exchange.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "python/binding/bindings.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

using Kind = SharedDatum::Kind;

// Lends a tensor's elements to the array that is made over it. They lie in one of its owners.
struct Elements {
  SharedDatum owner;
  nb::object argument;
  std::span<std::byte> bytes;
};

// From the lowest element to the end of the highest.
std::span<std::byte> ExtentOf(const StridedTensor& tensor) {
  const int64_t width = BitWidth(tensor.dtype) / 8;
  int64_t count = 1;
  int64_t before = 0;
  int64_t after = 0;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    count *= tensor.shape[axis];
    if (tensor.strides.empty()) continue;
    (tensor.strides[axis] < 0 ? before : after) +=
        (tensor.shape[axis] - 1) * std::abs(tensor.strides[axis]);
  }
  if (count == 0) before = 0;
  const int64_t length = count == 0 || tensor.strides.empty() ? count : before + 1 + after;
  return {static_cast<std::byte*>(const_cast<void*>(tensor.first)) - before * width,
          static_cast<size_t>(length * width)};
}

nb::object TupleOfNumbers(std::span<const int64_t> numbers, int64_t factor = 1) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(numbers)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (int64_t at = 0; at < std::ssize(numbers); ++at)
    PyTuple_SetItem(tuple.ptr(), at, nb::int_(numbers[at] * factor).release().ptr());
  return tuple;
}

// Whether they have the same elements in the same places.
bool AreSame(const StridedTensor& a, const StridedTensor& b) {
  return a.first == b.first && a.dtype == b.dtype && a.strides == b.strides &&
         std::ranges::equal(a.shape, b.shape);
}

int LendElements(PyObject* self, Py_buffer* view, int flags) {
  const std::span<std::byte> bytes = nb::inst_ptr<Elements>(self)->bytes;
  return PyBuffer_FillInfo(view, self, bytes.data(), std::ssize(bytes), 0, flags);
}

// A rank of 0 gives a NumPy scalar, as NumPy's own operations do.
nb::object ArrayOver(const Host& host, SharedDatum value, nb::handle argument = {}) {
  const nb::object owner = nb::cast(Elements{std::move(value), nb::borrow(argument), {}});
  Elements& elements = *nb::inst_ptr<Elements>(owner);
  const StridedTensor tensor = elements.owner.strided();
  elements.bytes = ExtentOf(tensor);
  const nb::object shape = TupleOfNumbers(tensor.shape);
  nb::object array = host.ndarray(
      shape, host.dtypes[static_cast<size_t>(tensor.dtype)], owner,
      static_cast<const std::byte*>(tensor.first) - elements.bytes.data(),
      tensor.strides.empty() ? nb::object(nb::none())
                             : TupleOfNumbers(tensor.strides, BitWidth(tensor.dtype) / 8));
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
    return SharedDatum::BorrowStrided(arguments_.emplace_front(leaf, true).strided());
  const int64_t integer = PyLong_AsLongLong(leaf.ptr());
  if (integer == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return SharedDatum::Int(integer);
}

nb::object Exchange::ExportTensor(const Host& host, SharedDatum value) const {
  const StridedTensor tensor = value.strided();
  if (!tensor.is_writable || ExtentOf(tensor).empty()) {
    value.OwnBytes();
    return ArrayOver(host, std::move(value));
  }
  nb::handle lender;
  for (const ArrayView& argument : arguments_) {
    const StridedTensor given = argument.strided();
    if (given.is_writable && !tensor.shape.empty() && AreSame(tensor, given))
      return nb::borrow(argument.array());
    const std::span<std::byte> extent = ExtentOf(given);
    if (std::less_equal<const void*>()(extent.data(), tensor.first) &&
        std::less<const void*>()(tensor.first, extent.data() + extent.size())) {
      lender = argument.array();
    }
  }
  return ArrayOver(host, std::move(value), lender);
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
