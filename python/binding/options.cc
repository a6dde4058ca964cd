#include "python/binding/options.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.h"
#include "python/binding/conversions.h"

namespace anfer::python {
namespace {

// What a Python rule is given. It may be kept, but is of no use once the rule has returned.
struct PythonCall {
  RuleCall& Get() const {
    if (call == nullptr) throw std::runtime_error("the rule has already returned");
    return *call;
  }

  RuleCall* call;
  nb::object type_class;
};

std::vector<Operand> CallRule(nb::handle function, nb::handle type_class, RuleCall& call) {
  const nb::object argument = nb::cast(PythonCall{&call, nb::borrow(type_class)});
  const std::unique_ptr<PythonCall, void (*)(PythonCall*)> expiry(
      nb::inst_ptr<PythonCall>(argument), [](PythonCall* done) { done->call = nullptr; });
  const nb::object returned = function(argument);
  if (!nb::isinstance<nb::list>(returned) && !PyTuple_CheckExact(returned.ptr())) {
    return {OperandFrom(returned)};
  }
  std::vector<Operand> outputs;
  for (const nb::handle output : returned) outputs.push_back(OperandFrom(output));
  return outputs;
}

}  // namespace

bool Interruption::Poll() {
  if (std::this_thread::get_id() == caller_ && Clock::now() >= next_check_) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) Record(std::make_exception_ptr(nb::python_error()));
    next_check_ = Clock::now() + kSignalPeriod;
  }
  return raised_;
}

void Interruption::Record(std::exception_ptr exception) {
  if (!raised_.exchange(true)) exception_ = std::move(exception);
}

void Interruption::Rethrow() {
  if (raised_.exchange(false)) std::rethrow_exception(std::exchange(exception_, nullptr));
}

PythonOptions::PythonOptions(Options given) : options(std::move(given)) {
  options.should_stop = [this] { return interruption.Poll(); };
}

void PythonOptions::AddRule(const std::string& name, const nb::callable& function,
                            nb::handle type_class) {
  // Rules are copied and freed without the GIL, so they only borrow these.
  kept.append(nb::make_tuple(function, type_class));
  options.rules.Add(name, [this, function = nb::handle(function), type_class](RuleCall& call) {
    const nb::gil_scoped_acquire gil;
    try {
      return CallRule(function, type_class, call);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) interruption.Record(std::current_exception());
      throw std::runtime_error(StringFrom(nb::object(error.type().attr("__name__"))) + ": " +
                               StringFrom(nb::str(error.value())));
    }
  });
}

void BindOptions(nb::module_& module) {
  nb::class_<PythonOptions>(module, "Options")
      .def("__init__",
           [](PythonOptions* self, bool may_assume, bool strict, bool trust_defaults,
              bool trust_annotations, std::vector<std::string> facts) {
             new (self) PythonOptions({.facts = std::move(facts),
                                       .may_assume = may_assume,
                                       .strict = strict,
                                       .trust_defaults = trust_defaults,
                                       .trust_annotations = trust_annotations});
           })
      .def("set_dim", [](PythonOptions& self, const std::string& name,
                         nb::handle size) { self.options.dims[name] = SizeFrom(size); })
      .def("set_input", [](PythonOptions& self, const std::string& name,
                           nb::handle type) { self.options.inputs[name] = TypeFrom(type); })
      .def("suit_modules",
           [](PythonOptions& self) {
             self.options.exact_paths = UINT64_MAX;
             self.options.joins_loosely = self.options.lifts_branch_requirements = true;
           })
      .def("set_max_contexts",
           [](PythonOptions& self, uint32_t most) { self.options.max_contexts = most; })
      .def("set_timeout",
           [](PythonOptions& self, double seconds) {
             using Clock = std::chrono::steady_clock;
             constexpr double kLongest = 1e9;
             self.options.deadline =
                 Clock::now() +
                 std::chrono::duration_cast<Clock::duration>(
                     std::chrono::duration<double>(seconds > 0 ? std::min(seconds, kLongest) : 0));
           })
      .def("add_signatures",
           [](PythonOptions& self, const std::string& text) {
             self.options.rules.AddSignatures(text);
           })
      .def("set_axis_map",
           [](PythonOptions& self, const std::string& name, const std::string& notation) {
             self.options.rules.SetAxisMap(name, notation);
           })
      .def("add_domain",
           [](PythonOptions& self, nb::handle adapter) {
             self.options = WithDomain(self.options, adapter);
           })
      .def("add_rule", &PythonOptions::AddRule);

  nb::class_<PythonCall>(module, "RuleCall")
      .def_prop_ro("inputs",
                   [](const PythonCall& self) {
                     nb::list inputs;
                     for (const Operand& input : self.Get().inputs()) {
                       inputs.append(ToPython(input, self.type_class));
                     }
                     return inputs;
                   })
      .def_prop_ro("attributes",
                   [](const PythonCall& self) {
                     return AttributesToPython(self.Get().op(), self.type_class);
                   })
      .def_prop_ro("outputs", [](const PythonCall& self) { return self.Get().op().outputs; })
      .def_prop_ro("version", [](const PythonCall& self) { return self.Get().op().version; })
      .def("require", [](const PythonCall& self,
                         const std::string& condition) { self.Get().Require(condition); })
      .def(
          "fresh",
          [](const PythonCall& self, const std::string& name, nb::handle at_most) {
            return ToPython(self.Get().Fresh(name, SizeFrom(at_most)));
          },
          nb::arg("name"), nb::arg("at_most") = nb::none());
}

}  // namespace anfer::python
