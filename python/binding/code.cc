// Runs compiled Python functions, and finds the code for plain arguments without any Python.

#include "python/binding/code.h"

#include <nanobind/stl/string.h>

#include <chrono>
#include <string>

#include "api/convert.h"
#include "formats/text/printer.h"
#include "python/binding/bindings.h"
#include "python/binding/conversions.h"
#include "vm/machine.h"

namespace anfer::python {
namespace {

// A gradient keeps a frame for each trip of a loop.
constexpr size_t kMaxDepth = 4'000'000;
constexpr size_t kUsualSlots = 24;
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

nb::object RunLeaves(const Code& code, const nb::list& leaves) {
  Exchange exchange;
  std::vector<vm::RuntimeValue> arguments;
  for (const nb::handle leaf : leaves) arguments.push_back(exchange.Import(leaf));
  return code.Run(exchange, std::move(arguments));
}

int64_t PeakBytes(const Code& code, const nb::list& leaves) {
  const auto meter = std::make_shared<vm::MemoryMeter>();
  const vm::MemoryMeter::Scope scope(meter);
  RunLeaves(code, leaves);
  return meter->peak();
}

// Arguments made of numbers, C-contiguous arrays and tuples, with bytes that tell their types.
class PlainArguments {
 public:
  PlainArguments(nb::handle arguments, nb::handle ndarray) : ndarray_(ndarray) {
    values_.reserve(kUsualSlots);
    try {
      is_plain_ = Add(arguments, 0);
    } catch (const nb::python_error&) {  // Python's own way reports it, or converts the array.
    } catch (const nb::builtin_exception&) {
    }
  }

  nb::object key() const {
    return is_plain_ ? nb::object(nb::bytes(key_.data(), key_.size())) : nb::none();
  }
  nb::object Run(const Code& code) { return code.Run(exchange_, std::move(values_)); }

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
    const vm::RuntimeValue& leaf = values_.emplace_back(exchange_.Import(value));
    key_ += static_cast<char>(leaf.kind());
    if (is_array)
      key_ += {static_cast<char>(leaf.tensor().dtype()), static_cast<char>(leaf.tensor().rank())};
    return true;
  }

  nb::handle ndarray_;
  Exchange exchange_;
  std::vector<vm::RuntimeValue> values_;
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

nb::object Code::Run(const Exchange& exchange, std::vector<vm::RuntimeValue> arguments) const {
  const analysis::ValueTable& types = program().domain().values;
  vm::RunContext context{.should_stop = SignalPoll(), .max_depth = kMaxDepth};
  context.print = [this, &exchange](std::span<const vm::RuntimeValue> values) {
    const nb::gil_scoped_acquire gil;
    host_.print(exchange.Export(host_, program().domain().values, values[0], analysis::kUnknown));
  };
  vm::RuntimeValue result = detail::Guarded([&] {
    const nb::gil_scoped_release released;
    return vm::RunUnchecked(code_, std::move(arguments), context);
  });
  return exchange.Export(host_, types, std::move(result), result_);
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
      .def("run", RunLeaves)
      .def("peak_bytes", PeakBytes)
      .def("text",
           [](const Code& self) {
             return formats::text::Print(self.program().module(), [&](ir::NodeId node) {
               return self.program().Describe(node);
             });
           })
      .def("warnings", [](const Code& self) {
        nb::list warnings;
        for (const ir::Diagnostic& each : self.program().warnings())
          warnings.append(ToPython(detail::ToPublic(each)));
        return warnings;
      });
  module.def("plain_key", [](nb::handle arguments, nb::handle ndarray) {
    return PlainArguments(arguments, ndarray).key();
  });
  module.def("run_known", RunKnown);
}

}  // namespace anfer::python
