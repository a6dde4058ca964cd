#include "python/binding/conversions.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <iterator>
#include <memory>

namespace anfer::python {
namespace {

// The fields of anfer.Type, which is a named tuple.
constexpr size_t kDType = 0, kShape = 1, kKind = 2, kItems = 3, kElements = 4, kFieldCount = 5;

constexpr std::string_view kKinds[] = {"unknown",  "scalar",   "tensor", "sparse",   "tuple",
                                       "sequence", "optional", "map",    "reference"};
constexpr int kMaxValueDepth = 32;

// A tuple is read by index, which saves making an iterator.
template <typename Visit>
void ForEachItem(nb::handle items, Visit visit) {
  if (!PyTuple_Check(items.ptr())) {
    for (const nb::handle item : items) visit(item);
    return;
  }
  for (Py_ssize_t at = 0, count = PyTuple_Size(items.ptr()); at < count; ++at) {
    visit(PyTuple_GetItem(items.ptr(), at));
  }
}

template <typename Item, typename Convert>
nb::tuple TupleOf(const std::vector<Item>& items, Convert convert) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(items)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t i = 0; i < std::ssize(items); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, nb::object(convert(items[i])).release().ptr());
  }
  return tuple;
}

nb::tuple TupleOf(const std::vector<Size>& sizes) {
  return TupleOf(sizes, [](const Size& size) { return ToPython(size); });
}

nb::object MakeType(const Type& type, const nb::tuple& elements, nb::handle type_class) {
  const nb::tuple arguments = nb::make_tuple(nb::make_tuple(
      type.dtype == DType::kUnknown ? nb::none() : nb::object(ToPython(NameOf(type.dtype))),
      type.shape ? nb::object(TupleOf(*type.shape)) : nb::none(),
      ToPython(kKinds[static_cast<size_t>(type.kind)]),
      TupleOf(type.items, [&](const Type& item) { return MakeType(item, {}, type_class); }),
      elements));
  // This is tuple.__new__(Type, fields): the class's own constructor would run Python code.
  static const auto new_tuple = reinterpret_cast<newfunc>(PyType_GetSlot(&PyTuple_Type, Py_tp_new));
  nb::object made = nb::steal(
      new_tuple(reinterpret_cast<PyTypeObject*>(type_class.ptr()), arguments.ptr(), nullptr));
  if (!made.is_valid()) throw nb::python_error();
  return made;
}

std::string_view ViewOf(nb::handle text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) throw nb::python_error();
  return {data, static_cast<size_t>(size)};
}

DType DTypeFrom(nb::handle name) {
  if (name.is_none()) return DType::kUnknown;
  const std::string_view text = ViewOf(name);
  for (int code = 1; code <= static_cast<int>(DType::kInt2); ++code) {
    if (NameOf(static_cast<DType>(code)) == text) return static_cast<DType>(code);
  }
  return Type::Parse(text).dtype;
}

Type TypeAt(nb::handle type, int depth) {
  if (nb::isinstance<nb::str>(type)) return Type::Parse(ViewOf(type));
  if (!nb::isinstance<nb::tuple>(type) || nb::len(type) != kFieldCount || depth > kMaxValueDepth) {
    throw nb::type_error("expected an anfer.Type, or text such as 'float32[n, 3]'");
  }
  const auto fields = nb::borrow<nb::tuple>(type);
  const auto* kind = std::find(std::begin(kKinds), std::end(kKinds), ViewOf(fields[kKind]));
  if (kind == std::end(kKinds)) throw nb::value_error("the type has an unknown kind");
  Type result{static_cast<Type::Kind>(kind - kKinds), DTypeFrom(fields[kDType])};
  if (const nb::handle shape = fields[kShape]; !shape.is_none()) {
    result.shape.emplace().reserve(nb::len(shape));
    ForEachItem(shape, [&](nb::handle size) { result.shape->push_back(SizeFrom(size)); });
  }
  ForEachItem(fields[kItems],
              [&](nb::handle item) { result.items.push_back(TypeAt(item, depth + 1)); });
  return result;
}

template <typename T, typename Convert>
std::vector<T> VectorFrom(nb::handle items, Convert convert) {
  std::vector<T> result;
  ForEachItem(items, [&](nb::handle item) { result.push_back(convert(item)); });
  return result;
}

int64_t IntegerFrom(nb::handle number) {
  const int64_t value = PyLong_AsLongLong(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

double RealFrom(nb::handle number) {
  const double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

// In row-major order, and in the machine's byte order.
std::string BytesOf(nb::handle array, nb::handle dtype) {
  if (!nb::cast<bool>(dtype.attr("isnative"))) {
    return StringFrom(array.attr("byteswap")().attr("tobytes")());
  }
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_SIMPLE) != 0) {
    PyErr_Clear();  // Its elements have gaps or another order.
    return StringFrom(array.attr("tobytes")());
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);
  return {static_cast<const char*>(buffer.buf), static_cast<size_t>(buffer.len)};
}

bool IsText(nb::handle value) {
  return nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value);
}
bool IsInteger(nb::handle value) { return PyIndex_Check(value.ptr()) != 0; }

}  // namespace

nb::str ToPython(std::string_view text) {
  auto decoded = nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  if (!decoded.is_valid()) throw nb::python_error();
  return decoded;
}

nb::object ToPython(const Size& size) {
  if (size.number()) return nb::int_(*size.number());
  return size.known() ? nb::object(ToPython(std::string_view(size.text()))) : nb::none();
}

nb::object ToPython(const Operand& operand, nb::handle type_class) {
  if (!operand.type) return nb::none();
  return MakeType(*operand.type,
                  operand.reals.empty()
                      ? TupleOf(operand.elements)
                      : TupleOf(operand.reals, [](double real) { return nb::float_(real); }),
                  type_class);
}

nb::dict AttributesToPython(const Operator& op, nb::handle type_class) {
  struct Converter {
    nb::object operator()(int64_t value) const { return nb::int_(value); }
    nb::object operator()(float value) const { return nb::float_(double{value}); }
    nb::object operator()(const std::string& text) const {
      return ToPython(std::string_view(text));
    }
    nb::object operator()(const Type& type) const { return ToPython(Operand(type), type_class); }
    nb::object operator()(const Tensor& tensor) const {
      return (*this)(Type::Tensor(tensor.dtype, {tensor.shape.begin(), tensor.shape.end()}));
    }
    nb::object operator()(const std::vector<int64_t>& items) const { return TupleOf(items, *this); }
    nb::object operator()(const std::vector<float>& items) const { return TupleOf(items, *this); }
    nb::object operator()(const std::vector<std::string>& items) const {
      return TupleOf(items, *this);
    }
    nb::handle type_class;
  };
  nb::dict attributes;
  for (const auto& [name, value] : op.attributes) {
    attributes[ToPython(std::string_view(name))] = std::visit(Converter{type_class}, value);
  }
  return attributes;
}

nb::object ToPython(const std::optional<AxisMap>& map) {
  if (!map) return nb::none();
  nb::list factors;
  for (const AxisMap::Factor& factor : map->factors) {
    factors.append(nb::make_tuple(ToPython(factor.size.ToSize()), static_cast<int>(factor.role),
                                  factor.broadcasts, factor.is_fixed));
  }
  return nb::make_tuple(factors, map->operands, map->results, map->shape_operands,
                        map->is_elementwise, ToPython(std::string_view(map->ToString())));
}

nb::tuple ToPython(const Diagnostic& diagnostic) {
  const auto text = [](std::string_view view) { return ToPython(view); };
  return nb::make_tuple(diagnostic.is_error ? "error" : "warning", text(diagnostic.code),
                        text(diagnostic.node), text(diagnostic.message), text(diagnostic.rendered),
                        text(diagnostic.cause));
}

std::string StringFrom(nb::handle text) {
  if (!nb::isinstance<nb::bytes>(text)) return std::string(ViewOf(text));
  const auto bytes = nb::borrow<nb::bytes>(text);
  return {bytes.c_str(), bytes.size()};
}

Size SizeFrom(nb::handle size) {
  if (size.is_none()) return {};
  return nb::isinstance<nb::str>(size) ? Size(StringFrom(size)) : Size(IntegerFrom(size));
}

Type TypeFrom(nb::handle type) { return TypeAt(type, 1); }

Operand OperandFrom(nb::handle operand) {
  if (operand.is_none()) return {};
  if (nb::isinstance<nb::list>(operand)) return Operand::Ints(VectorFrom<Size>(operand, SizeFrom));
  Operand result(TypeFrom(operand));
  if (nb::isinstance<nb::str>(operand)) return result;
  const nb::handle elements = nb::borrow<nb::tuple>(operand)[kElements];
  if (NameOf(result.type->dtype).find("float") != std::string_view::npos) {
    result.reals = VectorFrom<double>(elements, RealFrom);
  } else {
    result.elements = VectorFrom<Size>(elements, SizeFrom);
  }
  return result;
}

Tensor TensorFrom(nb::handle value) {
  const nb::object dtype = value.attr("dtype");
  return Tensor{DTypeFrom(nb::object(dtype.attr("name"))),
                VectorFrom<int64_t>(nb::object(value.attr("shape")), IntegerFrom),
                BytesOf(value, dtype)};
}

Attribute AttributeFrom(nb::handle value) {
  if (IsText(value)) return StringFrom(value);
  if (nb::isinstance<nb::int_>(value)) return IntegerFrom(value);
  if (nb::isinstance<nb::float_>(value)) return static_cast<float>(RealFrom(value));
  if (!nb::isinstance<nb::list>(value) && !PyTuple_CheckExact(value.ptr())) {
    if (nb::isinstance<nb::tuple>(value)) return TypeFrom(value);
    // A NumPy array or scalar.
    if (!nb::hasattr(value, "dtype")) throw nb::type_error("an attribute has an unsupported type");
    if (!nb::hasattr(value, "__len__")) return AttributeFrom(value.attr("item")());
    return TensorFrom(value);
  }
  bool integers = true;
  for (const nb::handle item : value) {
    if (IsText(item)) return VectorFrom<std::string>(value, StringFrom);
    integers = integers && IsInteger(item);
  }
  if (integers) return VectorFrom<int64_t>(value, IntegerFrom);
  return VectorFrom<float>(value,
                           [](nb::handle item) { return static_cast<float>(RealFrom(item)); });
}

Operator OperatorFrom(std::string name, const nb::dict& attributes, int outputs, int version) {
  Operator op{std::move(name), {}, outputs, version};
  for (const auto [key, value] : attributes) op.attributes[StringFrom(key)] = AttributeFrom(value);
  return op;
}

}  // namespace anfer::python
