// anfer._core. python/anfer/_core.pyi describes it; the package is what users call.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "anfer/files.h"
#include "cli/command_line.h"
#include "python/binding/bindings.h"
#include "python/binding/checking.h"
#include "python/binding/conversions.h"
#include "python/binding/options.h"

namespace anfer::python {
namespace {

void RaiseAsPython(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::module_::import_("anfer._errors").attr("from_fields")(*ToPython(error.diagnostic()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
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
  BindEngine(module);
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
}

}  // namespace
}  // namespace anfer::python

NB_MODULE(_core, module) { anfer::python::Bind(module); }
