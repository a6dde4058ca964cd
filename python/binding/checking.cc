#include "python/binding/checking.h"

#include <memory>
#include <stdexcept>

#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

nb::bytes BytesFor(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

nb::object Packed(const Datum& datum) {
  nb::list items;
  if (datum.kind != Datum::Kind::kTensor) {
    for (const Datum& item : datum.items) items.append(Packed(item));
    return items;
  }
  for (const int64_t size : datum.tensor.shape) items.append(size);
  return nb::make_tuple(ToPython(NameOf(datum.tensor.dtype)), items, BytesFor(datum.tensor.bytes));
}

Datum Unpacked(nb::handle packed) {
  if (nb::isinstance<nb::list>(packed)) {
    Datum list{Datum::Kind::kList};
    for (const nb::handle item : packed) list.items.push_back(Unpacked(item));
    return list;
  }
  Tensor tensor{Type::Parse(StringFrom(nb::object(packed[0])) + "[]").dtype,
                {},
                StringFrom(nb::object(packed[2]))};
  for (const nb::handle size : nb::object(packed[1]))
    tensor.shape.push_back(nb::cast<int64_t>(size));
  return Datum::Of(std::move(tensor));
}

// An exception is the runtime's failure, but an interrupt passes through.
template <typename Body>
auto InPython(Body body) {
  const nb::gil_scoped_acquire gil;
  try {
    return body();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw std::runtime_error(StringFrom(nb::str(error.value())));
  }
}

CheckOptions::Session OpenSession(const std::string& model, const std::string& folder) {
  const std::shared_ptr<PyObject> session(
      InPython([&] {
        const nb::object open = nb::module_::import_("anfer._checking").attr("Session");
        return open(BytesFor(model), BytesFor(folder)).release().ptr();
      }),
      [](PyObject* object) {
        const nb::gil_scoped_acquire gil;
        Py_DECREF(object);
      });
  return [session](const CheckOptions::Inputs& inputs) {
    return InPython([&] {
      const nb::dict feed;
      for (const auto& [name, datum] : inputs)
        feed[ToPython(std::string_view(name))] = Packed(datum);
      return Unpacked(nb::handle(session.get())(feed)).items;
    });
  };
}

}  // namespace

std::vector<CheckOptions::Inputs> SamplesFrom(nb::handle samples) {
  std::vector<CheckOptions::Inputs> all;
  for (const nb::handle sample : samples) {
    CheckOptions::Inputs& inputs = all.emplace_back();
    for (const auto [name, packed] : nb::cast<nb::dict>(sample))
      inputs[StringFrom(name)] = Unpacked(packed);
  }
  return all;
}

CheckOptions::Runtime PythonRuntime() { return OpenSession; }

}  // namespace anfer::python
