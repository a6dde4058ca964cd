// anfer._core. python/anfer/_core.pyi describes it; the package is what users call.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "anfer/batching.h"
#include "anfer/cost.h"
#include "anfer/diff.h"
#include "anfer/files.h"
#include "anfer/profile.h"
#include "anfer/ranges.h"
#include "anfer/simplify.h"
#include "anfer/typer.h"
#include "anfer/view.h"
#include "cli/command_line.h"
#include "python/binding/bindings.h"
#include "python/binding/checking.h"
#include "python/binding/conversions.h"
#include "python/binding/memo_key.h"

namespace anfer::python {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kSignalPeriod = std::chrono::milliseconds(50);

// Carries a KeyboardInterrupt, from a signal or out of a rule, across one analysis.
class Interruption {
 public:
  // Called without the GIL, on any thread.
  bool Poll() {
    if (std::this_thread::get_id() == caller_ && Clock::now() >= next_check_) {
      const nb::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) Record(std::make_exception_ptr(nb::python_error()));
      next_check_ = Clock::now() + kSignalPeriod;
    }
    return raised_;
  }

  // These two are called with the GIL.
  void Record(std::exception_ptr exception) {
    if (!raised_.exchange(true)) exception_ = std::move(exception);
  }
  void Rethrow() {
    if (raised_.exchange(false)) std::rethrow_exception(std::exchange(exception_, nullptr));
  }

 private:
  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_check_ = Clock::now() + kSignalPeriod;
  std::atomic<bool> raised_ = false;
  std::exception_ptr exception_;
};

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

// The options of one call, which must outlive it.
struct PythonOptions {
  explicit PythonOptions(Options given) : options(std::move(given)) {
    options.should_stop = [this] { return interruption.Poll(); };
  }

  void AddRule(const std::string& name, const nb::callable& function, nb::handle type_class) {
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

  // Runs `body`, and raises the interrupt instead of whatever that led to.
  template <typename Body>
  auto Run(Body body) {
    try {
      auto result = body();
      interruption.Rethrow();
      return result;
    } catch (const Error&) {
      interruption.Rethrow();
      throw;
    }
  }

  Options options;
  Interruption interruption;
  nb::list kept;
};

template <typename Body>
auto WithoutGil(Body body) {
  const nb::gil_scoped_release released;
  return body();
}

nb::list DiagnosticsOf(const Result& result) {
  nb::list diagnostics;
  for (const Diagnostic& each : result.diagnostics()) diagnostics.append(ToPython(each));
  return diagnostics;
}

nb::bytes Annotated(const Result& result) {
  PyObject* bytes = nullptr;
  WithoutGil([&] {
    result.Annotated([&](size_t size) {
      const nb::gil_scoped_acquire gil;
      bytes = PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size));
      if (bytes == nullptr) throw nb::python_error();
      return PyBytes_AsString(bytes);
    });
  });
  return nb::steal<nb::bytes>(bytes);
}

// Reads, infers and annotates in one call, since on a small model the steps from Python to here
// would take a tenth of the time. It gives the diagnostics, and the model unless one is an error.
nb::tuple Annotate(const Engine& engine, const nb::bytes& model, PythonOptions* given) {
  std::optional<PythonOptions> defaults;
  PythonOptions& options = given != nullptr ? *given : defaults.emplace(Options());
  const std::string_view bytes(model.c_str(), model.size());
  const Result result = options.Run([&] {
    return WithoutGil([&] { return engine.Infer(engine.ViewOnnx(bytes), options.options); });
  });
  return nb::make_tuple(DiagnosticsOf(result), result.ok() ? Annotated(result) : nb::bytes(""));
}

nb::list InferOperator(const Engine& engine, nb::handle name, nb::handle inputs,
                       nb::handle attributes, int outputs, int version, PythonOptions* options,
                       nb::handle type_class) {
  Operator op{StringFrom(name), {}, outputs, version};
  if (!attributes.is_none()) {
    for (const nb::handle key : attributes) {
      op.attributes[StringFrom(key)] = AttributeFrom(nb::object(attributes[key]));
    }
  }
  std::vector<Operand> operands;
  operands.reserve(nb::len(inputs));
  for (const nb::handle input : inputs) operands.push_back(OperandFrom(input));
  const OperatorResult result =
      options == nullptr
          ? engine.InferOperator(op, operands)
          : options->Run([&] { return engine.InferOperator(op, operands, options->options); });
  nb::list types;
  for (const Operand& output : result.outputs) types.append(ToPython(output, type_class));
  return types;
}

// The model, and what its check left out.
nb::tuple Simplify(const Engine& engine, const Program& program, PythonOptions& options,
                   const nb::dict& given) {
  using Names = std::vector<std::string>;
  SimplifyOptions settings{.freeze_defaults = nb::cast<bool>(given["freeze_defaults"]),
                           .inline_functions = nb::cast<bool>(given["inline_functions"]),
                           .drop_unread_inputs = nb::cast<bool>(given["drop_unread_inputs"]),
                           .from = nb::cast<Names>(given["from_values"]),
                           .to = nb::cast<Names>(given["to_values"]),
                           .require_static = nb::cast<bool>(given["static"]),
                           .skip = nb::cast<Names>(given["skip"]),
                           .max_growth = nb::cast<int64_t>(given["max_growth"])};
  for (const auto [name, array] : nb::cast<nb::dict>(given["values"]))
    settings.values[StringFrom(name)] = DatumFrom(array);
  const bool checks = nb::cast<bool>(given["check"]);
  const CheckOptions check{SamplesFrom(given["samples"]), PythonRuntime()};
  std::vector<std::string> unchecked;
  const std::string bytes = options.Run([&] {
    return WithoutGil([&] {
      const Simplified simplified(engine, program, options.options, settings);
      if (checks || !check.samples.empty()) unchecked = simplified.Check(check).unchecked;
      return simplified.Bytes();
    });
  });
  for (std::string& gap : unchecked) gap = Printable(gap);
  return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()), unchecked);
}

// The model unless it is written to `path`, the JSON, the summary and the warnings.
nb::tuple Half(const Engine& engine, const Program& program, PythonOptions& options,
               const RangeDomain& domain, bool to_bfloat16, nb::handle samples, double margin,
               const nb::bytes& path) {
  const HalfOptions settings{to_bfloat16 ? DType::kBFloat16 : DType::kFloat16,
                             domain.options().inputs, SamplesFrom(samples), margin,
                             PythonRuntime()};
  const std::string target = StringFrom(path);
  std::string bytes;
  const HalfReport report = options.Run([&] {
    return WithoutGil([&] {
      const HalfModel half(engine, program, options.options, settings);
      target.empty() ? void(bytes = half.Bytes()) : half.Save(target);
      return half.report();
    });
  });
  nb::list warnings;
  for (const Diagnostic& each : report.warnings) warnings.append(ToPython(each));
  return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()), ToJson(report), ToSummary(report),
                        warnings);
}

// The JSON and the summary.
std::vector<std::string> DiffReports(const Engine& engine, const Program& old_model,
                                     const Program& new_model, PythonOptions& options) {
  const Diff diff = options.Run([&] {
    return WithoutGil([&] { return DiffOf(engine, old_model, new_model, options.options); });
  });
  return {ToJson(diff), ToSummary(diff)};
}

// The JSON and the summary.
std::vector<std::string> BatchableReports(const Engine& engine, const Program& program,
                                          PythonOptions& options, const std::string& batch) {
  const Batchability verdict = options.Run([&] {
    return WithoutGil([&] { return BatchabilityOf(engine, program, options.options, batch); });
  });
  return {ToJson(verdict), ToSummary(verdict)};
}

// The model, the JSON and the summary.
nb::tuple UnfreezeReports(const Engine& engine, const Program& program, PythonOptions& options,
                          const std::string& batch, const std::vector<std::string>& shared,
                          const std::vector<std::string>& free) {
  UnfreezeOptions settings{batch, shared};
  for (const std::string& each : free)
    settings.free.push_back(UnfreezeOptions::FreeAxis::Parse(each));
  const Unfrozen unfrozen = options.Run([&] {
    return WithoutGil([&] { return Unfreeze(engine, program, options.options, settings); });
  });
  const std::string bytes = WithoutGil([&] { return unfrozen.model.Bytes(); });
  return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()), ToJson(unfrozen),
                        ToSummary(unfrozen));
}

// The JSON and the summary.
std::vector<std::string> ProfileReports(
    const Result& result,
    const std::vector<std::tuple<std::string, int64_t, int64_t, std::optional<int64_t>>>& given) {
  std::vector<SizeRange> ranges;
  for (const auto& [name, lowest, highest, optimum] : given)
    ranges.push_back({name, lowest, highest, optimum});
  const Profile profile = ProfileOf(result, ranges);
  return {ToJson(profile), ToSummary(profile)};
}

// The JSON and the summary.
std::vector<std::string> CostReports(const Result& result, const std::optional<std::string>& fit) {
  const Cost cost = CostOf(result);
  return {fit ? ToJson(cost, LargestFit(result, cost, ParseBytes(*fit))) : ToJson(cost),
          ToSummary(cost)};
}

std::string Page(const Result& result, const std::string& title, bool facts,
                 const std::string& batch, const RangeDomain& domain) {
  PythonOptions options{Options()};
  const ViewOptions settings{title, facts, batch, domain.options(), options.options.should_stop};
  return options.Run([&] { return WithoutGil([&] { return ToHtml(result, settings); }); });
}

void RaiseAsPython(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::module_::import_("anfer._errors").attr("from_fields")(*ToPython(error.diagnostic()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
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

void BindResults(nb::module_& module) {
  using Release = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Result>(module, "Result")
      .def("diagnostics", DiagnosticsOf)
      .def(
          "json", [](const Result& self) { return self.ToJson(); }, Release())
      .def("summary", &Result::ToSummary, Release())
      .def("profile", ProfileReports, Release())
      .def("explain", &Result::Explain, Release())
      .def("page", Page)
      .def("cost", CostReports, nb::arg().none(), Release())
      .def(
          "sizes", [](const Result& self) { return self.sizes(); }, Release())
      .def("annotated", Annotated)
      .def("save", [](const Result& self, const nb::bytes& path) {
        const std::string target = StringFrom(path);
        WithoutGil([&] { self.SaveAnnotated(target); });
      });

  using Texts = std::vector<std::string>;
  nb::class_<Sizes>(module, "Sizes")
      .def(nb::init<const Texts&, const Texts&, const Texts&>())
      .def("arguments",
           [](const Sizes& self) {
             const auto list = [](const Texts& texts) {
               nb::list items;
               for (const std::string_view text : texts) items.append(ToPython(text));
               return items;
             };
             return nb::make_tuple(list(self.names()), list(self.facts()), list(self.integers()));
           })
      .def("equal", [](const Sizes& self, nb::handle a,
                       nb::handle b) { return self.ProvablyEqual(SizeFrom(a), SizeFrom(b)); })
      .def("divides", [](const Sizes& self, nb::handle a,
                         nb::handle b) { return self.ProvablyDivides(SizeFrom(a), SizeFrom(b)); })
      .def("provably", &Sizes::Provably)
      .def("evaluate",
           [](const Sizes& self, nb::handle size, const Sizes::Values& values) {
             return self.Evaluate(SizeFrom(size), values);
           })
      .def("holds", &Sizes::Holds);
}

int RunModule(const cli::ModuleCall& call, nb::handle run_module, nb::handle type_class) {
  const nb::gil_scoped_acquire gil;
  const auto text = [](const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); };
  nb::list inputs;
  for (const auto& [name, type] : call.inputs)
    inputs.append(
        nb::make_tuple(ToPython(std::string_view(name)), ToPython(Operand(type), type_class)));
  nb::dict dims;
  for (const auto& [name, size] : call.options.dims)
    dims[ToPython(std::string_view(name))] = ToPython(size);
  nb::dict flags;
  for (const auto& [name, values] : call.flags) {
    nb::list given;
    for (const std::string& value : values) given.append(text(value));
    flags[name.c_str()] = given;
  }
  return nb::cast<int>(run_module(call.command, text(call.factory), inputs, dims, flags));
}

void Bind(nb::module_& module) {
  // A user's cycle or traceback may keep objects until the interpreter ends, which is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(RaiseAsPython);
  module.attr("version") = Version();
  module.def("main", [](const nb::list& arguments, nb::handle run_module, nb::handle type_class) {
    std::vector<std::string> words;
    for (const nb::handle argument : arguments) words.push_back(StringFrom(argument));
    const auto run = [&](const cli::ModuleCall& call) {
      return RunModule(call, run_module, type_class);
    };
    return WithoutGil([&] { return cli::Main(words, PythonRuntime(), run); });
  });
  module.def("parse_type", [](nb::handle text, nb::handle type_class) {
    return ToPython(Operand(TypeFrom(text)), type_class);
  });
  module.def("did_you_mean", [](const std::string& wrong, const std::vector<std::string>& known) {
    return DidYouMean(wrong, known);
  });
  module.def("write_file", [](const nb::bytes& path, const std::string& text) {
    WriteFile(StringFrom(path), text);
  });
  module.def("spell_type", [](nb::handle type) { return TypeFrom(type).ToString(); });
  BindOptions(module);
  BindResults(module);
  BindCompiler(module);
  BindScript(module);
  BindTyper(module);
  BindExpansion(module);
  BindExchange(module);
  BindCode(module);
  BindJit(module);
  BindNative(module);
  BindRanges(module);
  BindWalk(module);

  nb::class_<Limits>(module, "Limits")
      .def(nb::init<>())
      .def_rw("nesting", &Limits::nesting)
      .def_rw("nodes", &Limits::nodes)
      .def_rw("rank", &Limits::rank)
      .def_rw("formula", &Limits::formula);

  nb::class_<Program>(module, "Program")
      .def("to_text", [](const Program& self) { return ToPython(std::string_view(self.ToText())); })
      .def("untyped_inputs", [](const Program& self) {
        nb::list names;
        for (const auto& [name, type] : self.InputTypes()) {
          if (type.kind == Type::Kind::kUnknown) names.append(ToPython(std::string_view(name)));
        }
        return names;
      });

  module.def("memo_key", [](nb::handle query) { return MemoKey(query); });

  nb::class_<Engine>(module, "Engine")
      .def(
          "__init__",
          [](Engine* self, int threads, const Limits* limits) {
            new (self)
                Engine({.threads = threads, .limits = limits != nullptr ? *limits : Limits()});
          },
          nb::arg(), nb::arg().none())
      .def("load",
           [](const Engine& self, const nb::bytes& path) {
             const std::string source = StringFrom(path);
             return WithoutGil([&] { return self.Load(source); });
           })
      .def(
          "view",
          [](const Engine& self, const nb::bytes& model) {
            const std::string_view bytes(model.c_str(), model.size());
            return WithoutGil([&] { return self.ViewOnnx(bytes); });
          },
          nb::keep_alive<0, 2>())
      .def("annotate", Annotate, nb::arg(), nb::arg().none())
      .def(
          "infer",
          [](const Engine& self, const Program& program, PythonOptions& options) {
            return options.Run(
                [&] { return WithoutGil([&] { return self.Infer(program, options.options); }); });
          },
          nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>())
      .def(
          "typer",
          [](const Engine& self, const PythonOptions& given) { return Typer(self, given.options); },
          nb::keep_alive<0, 2>())
      .def("simplify", Simplify)
      .def("half", Half)
      .def("diff", DiffReports)
      .def("batchable", BatchableReports)
      .def("unfreeze", UnfreezeReports)
      .def("infer_operator", InferOperator, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace
}  // namespace anfer::python

NB_MODULE(_core, module) { anfer::python::Bind(module); }
