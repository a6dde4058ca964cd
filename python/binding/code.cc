// Runs compiled Python functions, and finds the code for plain arguments without any Python.

#include "python/binding/code.h"

#include <nanobind/stl/string.h>

#include <chrono>
#include <string>

#include "python/binding/bindings.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

// A gradient keeps a frame for each trip of a loop.
constexpr size_t kMaxDepth = 4'000'000;
constexpr size_t kUsualLeaves = 8;
constexpr int kMaxPlainDepth = 8;

// Taking the GIL from a busy thread takes milliseconds, so signals are looked at seldom.
struct SignalPoll {
  bool operator()() {
    constexpr auto kPeriod = std::chrono::milliseconds(50);
    const auto now = std::chrono::steady_clock::now();
    if (next == decltype(next)()) next = now + kPeriod;
    if (now < next) return false;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    next = now + kPeriod;
    return false;
  }

  std::chrono::steady_clock::time_point next;
};

nb::object RunLeaves(const Code& code, const nb::list& leaves, int64_t* peak_bytes = nullptr) {
  Exchange exchange;
  std::vector<SharedDatum> arguments;
  for (const nb::handle leaf : leaves) arguments.push_back(exchange.Import(leaf));
  return code.Run(exchange, arguments, peak_bytes);
}

int64_t PeakBytes(const Code& code, const nb::list& leaves) {
  int64_t peak = 0;
  RunLeaves(code, leaves, &peak);
  return peak;
}

// Arguments made of numbers, arrays and tuples, with bytes that tell their types.
class PlainArguments {
 public:
  PlainArguments(nb::handle arguments, nb::handle ndarray) : ndarray_(ndarray) {
    values_.reserve(kUsualLeaves);
    try {
      is_plain_ = Add(arguments, 0);
    } catch (const nb::python_error&) {  // Python's own way reports it, or converts the array.
    } catch (const nb::builtin_exception&) {
    }
  }

  nb::object key() const {
    return is_plain_ ? nb::object(nb::bytes(key_.data(), key_.size())) : nb::none();
  }
  nb::object Run(const Code& code) { return code.Run(exchange_, values_); }

 private:
  bool Add(nb::handle value, int depth) {
    if (PyTuple_CheckExact(value.ptr()) && depth < kMaxPlainDepth) {
      key_ += '(';
      for (const nb::handle item : nb::borrow<nb::tuple>(value)) {
        if (!Add(item, depth + 1)) return false;
      }
      key_ += ')';
      return true;
    }
    const bool is_array = value.type().is(ndarray_);
    if (!is_array && !PyFloat_CheckExact(value.ptr()) && !PyLong_CheckExact(value.ptr()) &&
        !PyBool_Check(value.ptr())) {
      return false;
    }
    const SharedDatum& leaf = values_.emplace_back(exchange_.Import(value));
    key_ += static_cast<char>(leaf.kind());
    if (is_array) {
      const StridedTensor tensor = leaf.strided();
      key_ += {static_cast<char>(tensor.dtype), static_cast<char>(tensor.shape.size())};
    }
    return true;
  }

  nb::handle ndarray_;
  Exchange exchange_;
  std::vector<SharedDatum> values_;
  std::string key_;
  bool is_plain_ = false;
};

// Gives `codes` itself if it has no current code for the arguments.
nb::object RunKnown(const nb::dict& codes, nb::handle arguments, nb::handle ndarray) {
  PlainArguments plain(arguments, ndarray);
  const nb::object found = nb::borrow(PyDict_GetItem(codes.ptr(), plain.key().ptr()));
  if (!found.is_valid() || !nb::inst_ptr<Code>(found)->IsCurrent()) return codes;
  return plain.Run(*nb::inst_ptr<Code>(found));
}

int TraverseCode(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<Code>(self)->Traverse(visit, arg) : 0;
}

}  // namespace

bool Code::IsCurrent() const {
  for (const nb::handle reading : readings_) {
    const nb::handle read = PyTuple_GetItem(reading.ptr(), 0);
    if (!read().is(PyTuple_GetItem(reading.ptr(), 1))) return false;
  }
  return true;
}

nb::object Code::Run(const Exchange& exchange, std::span<SharedDatum> arguments,
                     int64_t* peak_bytes) const {
  RunOptions options{.should_stop = SignalPoll(), .max_depth = kMaxDepth, .peak_bytes = peak_bytes};
  options.print_values = [this, &exchange](std::vector<SharedDatum> values) {
    const nb::gil_scoped_acquire gil;
    host_.print(exchange.Export(host_, std::move(values[0]), {}));
  };
  SharedDatum result = [&] {
    const nb::gil_scoped_release released;
    return entry_.CallUnchecked(arguments, options);
  }();
  return exchange.Export(host_, std::move(result),
                         result_ ? result_->type_view() : entry_.result_type());
}

int Code::Traverse(visitproc visit, void* arg) const {
  Py_VISIT(readings_.ptr());
  Py_VISIT(host_.record.ptr());
  return 0;
}

void BindCode(nb::module_& module) {
  static const PyType_Slot kSlots[] = {{Py_tp_traverse, reinterpret_cast<void*>(TraverseCode)},
                                       {0, nullptr}};
  nb::class_<Code>(module, "Code", nb::type_slots(kSlots))
      .def("is_current", &Code::IsCurrent)
      .def("run", [](const Code& self, const nb::list& leaves) { return RunLeaves(self, leaves); })
      .def("peak_bytes", PeakBytes)
      .def("text", [](const Code& self) { return self.program().ToText(); })
      .def("warnings", [](const Code& self) {
        nb::list warnings;
        for (const Diagnostic& each : self.program().warnings()) warnings.append(ToPython(each));
        return warnings;
      });
  module.def("plain_key", [](nb::handle arguments, nb::handle ndarray) {
    return PlainArguments(arguments, ndarray).key();
  });
  module.def("run_known", RunKnown);
}

}  // namespace anfer::python
