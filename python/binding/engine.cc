// The engine, its results, and the tools that work on them.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "anfer/batching.h"
#include "anfer/cost.h"
#include "anfer/diff.h"
#include "anfer/files.h"
#include "anfer/profile.h"
#include "anfer/ranges.h"
#include "anfer/simplify.h"
#include "anfer/typer.h"
#include "anfer/view.h"
#include "python/binding/bindings.h"
#include "python/binding/checking.h"
#include "python/binding/conversions.h"
#include "python/binding/memo_key.h"
#include "python/binding/options.h"

namespace anfer::python {
namespace {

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
  const Result result =
      options.RunWithoutGil([&] { return engine.Infer(engine.ViewOnnx(bytes), options.options); });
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
  const std::string bytes = options.RunWithoutGil([&] {
    const Simplified simplified(engine, program, options.options, settings);
    if (checks || !check.samples.empty()) unchecked = simplified.Check(check).unchecked;
    return simplified.Bytes();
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
  const HalfReport report = options.RunWithoutGil([&] {
    const HalfModel half(engine, program, options.options, settings);
    target.empty() ? void(bytes = half.Bytes()) : half.Save(target);
    return half.report();
  });
  nb::list warnings;
  for (const Diagnostic& each : report.warnings) warnings.append(ToPython(each));
  return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()), ToJson(report), ToSummary(report),
                        warnings);
}

// The JSON and the summary.
std::vector<std::string> DiffReports(const Engine& engine, const Program& old_model,
                                     const Program& new_model, PythonOptions& options) {
  const Diff diff =
      options.RunWithoutGil([&] { return DiffOf(engine, old_model, new_model, options.options); });
  return {ToJson(diff), ToSummary(diff)};
}

// The JSON and the summary.
std::vector<std::string> BatchableReports(const Engine& engine, const Program& program,
                                          PythonOptions& options, const std::string& batch) {
  const Batchability verdict = options.RunWithoutGil(
      [&] { return BatchabilityOf(engine, program, options.options, batch); });
  return {ToJson(verdict), ToSummary(verdict)};
}

// The model, the JSON and the summary.
nb::tuple UnfreezeReports(const Engine& engine, const Program& program, PythonOptions& options,
                          const std::string& batch, const std::vector<std::string>& shared,
                          const std::vector<std::string>& free) {
  UnfreezeOptions settings{batch, shared};
  for (const std::string& each : free)
    settings.free.push_back(UnfreezeOptions::FreeAxis::Parse(each));
  const Unfrozen unfrozen =
      options.RunWithoutGil([&] { return Unfreeze(engine, program, options.options, settings); });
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
  return options.RunWithoutGil([&] { return ToHtml(result, settings); });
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

}  // namespace

void BindEngine(nb::module_& module) {
  BindResults(module);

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
            return options.RunWithoutGil([&] { return self.Infer(program, options.options); });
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

}  // namespace anfer::python
